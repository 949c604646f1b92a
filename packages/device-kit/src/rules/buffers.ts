// The rules of buffers, which bind a device whatever it accepts.

import type { Device } from '@haft/compiler';
import type { HostTensor, Shape } from '@haft/core';
import { byteLength, formatType } from '@haft/core/internal';
import { type Bench, growthDuring } from '../bench.js';
import { bytesOfTensor, tensorOfBytes } from '../bytes.js';
import { demand } from '../check.js';
import { demandSame } from '../compare.js';
import { anyBits, type Random, STORABLE } from '../values.js';

export type Rule = (bench: Bench, random: Random) => void;

const SAMPLE = { dtype: 'int32', shape: [5, 13] } as const;
const SHAPES: readonly Shape[] = [[], [0], [2, 0, 3], [3, 347]];

function copyOf(tensor: HostTensor): HostTensor {
  return tensorOfBytes(tensor, bytesOfTensor(tensor).slice());
}

/** Memory that was freed too soon often keeps its bytes until it is used again. */
export function churn(bench: Bench, like: HostTensor, random: Random): void {
  for (let count = 0; count < 4; count++) bench.upload(anyBits(like, random));
}

function demandGrowth(device: Device, action: () => void, tensors: number, bytes: number, activity: string): void {
  const grown = growthDuring(device, action);
  demand(
    grown.tensors === tensors && grown.bytes === bytes,
    `${activity} must change memory() by ${tensors} tensors and ${bytes} bytes, not ${grown.tensors} and ${grown.bytes}`,
  );
}

export const BUFFER_RULES: Readonly<Record<string, Rule>> = {
  'the type and id can be part of a device name'({ device: { type, id = 0 } }) {
    const isName = typeof type === 'string' && /^[A-Za-z]\w*$/.test(type);
    demand(isName, `type is '${type}', but must be a letter followed by letters, digits and underscores`);
    demand(Number.isSafeInteger(id) && id >= 0, `id is ${id}, but must be a whole number that is not negative`);
  },

  'every dtype comes back as it was uploaded'(bench, random) {
    for (const dtype of STORABLE) {
      for (const shape of SHAPES) {
        const value = anyBits({ dtype, shape }, random);
        demandSame(bench.download(bench.upload(copyOf(value)), value), value, formatType(value));
      }
    }
  },

  'upload reads only its part of a larger array'(bench, random) {
    const whole = bytesOfTensor(anyBits({ dtype: 'uint8', shape: [1000] }, random));
    const value = tensorOfBytes(SAMPLE, whole.subarray(8, 8 + byteLength(SAMPLE)));
    demandSame(bench.download(bench.upload(value), value), value, 'data with a byteOffset');
  },

  'upload and download copy'(bench, random) {
    const value = anyBits(SAMPLE, random);
    const given = copyOf(value);
    const buffer = bench.upload(given);
    bytesOfTensor(given).fill(0);
    const taken = bench.download(buffer, value);
    demandSame(taken, value, 'after the uploaded array was overwritten');
    bytesOfTensor(taken).fill(0);
    demandSame(bench.download(buffer, value), value, 'after the downloaded array was overwritten');
  },

  'bytes live until their last reference is released'(bench, random) {
    const value = anyBits(SAMPLE, random);
    const first = bench.upload(copyOf(value));
    const second = bench.own(first.share(), 'share');
    bench.release(bench.own(second.share(), 'share'));
    bench.release(first);
    churn(bench, value, random);
    demandSame(bench.download(second, value), value, 'through a share, after the original was released');
  },

  'memory() counts each reference, and shared bytes once'(bench, random) {
    const { device } = bench;
    const value = anyBits(SAMPLE, random);
    const bytes = byteLength(value);
    const first = bench.upload(value);
    let second = first;
    demandGrowth(device, () => void bench.upload(value), 1, bytes, `uploading ${formatType(value)}`);
    const share = (): void => {
      second = bench.own(first.share(), 'share');
    };
    demandGrowth(device, share, 1, 0, 'sharing a buffer');
    demandGrowth(device, () => bench.release(first), -1, 0, 'releasing one of two references');
    demandGrowth(device, () => bench.release(second), -1, -bytes, 'releasing the last reference');
  },

  'allocate, if there is one, takes its bytes in pieces'(bench, random) {
    const value = anyBits(SAMPLE, random);
    const buffer = bench.device.allocate?.(SAMPLE);
    if (buffer === undefined) return;
    bench.own(buffer, 'allocate');
    const bytes = bytesOfTensor(copyOf(value));
    buffer.write(101, bytes.subarray(101));
    buffer.write(0, bytes.subarray(0, 101));
    bytes.fill(0);
    demandSame(bench.download(buffer, value), value, 'written in two pieces');
  },
};
