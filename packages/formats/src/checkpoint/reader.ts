// Puts tensors together from their pieces, in JavaScript's memory or straight in a device's.

import {
  type HostTensor,
  type ImmediateExecutionContext,
  type ImmediateExecutionTensorHandle,
  StatusError,
  type TensorType,
} from '@haft/core';
import { allocateHost, bytesOf, dtypeSize } from '@haft/core/internal';
import type { FileAccess } from '../io/read.js';
import { findByPrefix, type Location } from './locate.js';
import { type Box, checkCoverage, overlaps, parseSlice, sharedRuns } from './slices.js';
import type { Catalog, Elements, PieceReader } from './stored.js';
import { openV1 } from './v1.js';
import { openV2 } from './v2.js';

const KEYS_SHOWN = 5;

/** Takes the items `from` to `end` of `elements`, for the position `to`. An item is a byte or a string. */
type Sink = (to: number, elements: Elements, from: number, end: number) => void;

interface Plan {
  readonly type: TensorType;
  fill(sink: Sink): Promise<void>;
}

/** Takes the elements of `source` in order, and passes on those that are in `target`. */
function placer(source: Box, target: Box, itemsPerElement: number, sink: Sink): (elements: Elements) => void {
  const runs = sharedRuns(source, target);
  let run = runs.next().value;
  let position = 0;
  return (elements) => {
    const end = position + elements.length;
    for (; run !== undefined; run = runs.next().value) {
      const runStart = run.from * itemsPerElement;
      const runEnd = runStart + run.count * itemsPerElement;
      const [first, last] = [Math.max(runStart, position), Math.min(runEnd, end)];
      if (first < last) sink(run.to * itemsPerElement + first - runStart, elements, first - position, last - position);
      if (runEnd > end) break;
    }
    position = end;
  };
}

async function fillHost({ type, fill }: Plan): Promise<HostTensor> {
  const tensor = allocateHost(type);
  const { data } = tensor;
  await fill((to, elements, from, end) => {
    if (Array.isArray(data)) for (let i = from; i < end; i++) data[to + i - from] = elements[i] as Uint8Array;
    else bytesOf(data).set((elements as Uint8Array).subarray(from, end), to);
  });
  return tensor;
}

/** Reads a checkpoint of either version. It holds no file open. A `slice` is one of RestoreV2's `shape_and_slices`. */
export class CheckpointReader {
  readonly path: string;
  readonly version: 1 | 2;
  readonly entries: ReadonlyMap<string, TensorType>;
  readonly #catalog: Catalog;

  private constructor({ path, version }: Location, catalog: Catalog) {
    this.path = path;
    this.version = version;
    this.entries = new Map([...catalog].flatMap(([key, { type }]) => (type ? [[key, type] as const] : [])));
    this.#catalog = catalog;
  }

  static async at(location: Location, files?: FileAccess): Promise<CheckpointReader> {
    return new CheckpointReader(
      location,
      await (location.version === 2 ? openV2(location.path, files) : openV1(location.files)),
    );
  }

  /** Takes only what TensorFlow's restore ops take: a V2 prefix, or a V1 file or pattern. */
  static async open(prefix: string, files?: FileAccess): Promise<CheckpointReader> {
    const location = await findByPrefix(prefix);
    if (location === undefined) throw new StatusError('NOT_FOUND', `There is no checkpoint with the prefix ${prefix}.`);
    return CheckpointReader.at(location, files);
  }

  /** Whether the tensor was saved in several slices. */
  isSliced(key: string): boolean {
    return (this.#catalog.get(key)?.pieces().length ?? 0) > 1;
  }

  async readHost(key: string, slice = ''): Promise<HostTensor> {
    return fillHost(await this.#plan(key, slice));
  }

  /** The handle is the caller's. No whole copy is made on the way to the device. */
  async readHandle(
    key: string,
    context: ImmediateExecutionContext,
    slice = '',
  ): Promise<ImmediateExecutionTensorHandle> {
    const plan = await this.#plan(key, slice);
    if (plan.type.dtype === 'string') return context.createHandle(await fillHost(plan));
    const upload = context.startUpload(plan.type);
    try {
      await plan.fill((to, elements, from, end) => upload.write(to, (elements as Uint8Array).subarray(from, end)));
    } catch (error) {
      upload.abandon();
      throw error;
    }
    return upload.finish();
  }

  async #plan(key: string, slice: string): Promise<Plan> {
    const stored = this.#catalog.get(key);
    if (stored === undefined) throw this.#missing(String(key));
    const subject = `'${key}' in ${this.path}`;
    const all = stored.pieces();
    const { dtype, shape } = stored.type as TensorType;
    const wanted = parseSlice(slice, shape, subject);
    const pieces = all.filter(({ box }) => overlaps(box, wanted));
    const boxes = pieces.map(({ box }) => box);
    checkCoverage(boxes, wanted, subject);
    const readers: PieceReader[] = [];
    for (const piece of pieces) readers.push(await piece.locate());
    return {
      type: { dtype, shape: [...wanted.shape] },
      async fill(sink) {
        for (const [i, read] of readers.entries()) await read(placer(boxes[i], wanted, dtypeSize(dtype) || 1, sink));
      },
    };
  }

  #missing(key: string): StatusError {
    const keys = [...this.entries.keys()];
    const similar = keys.filter((each) => each.includes(key));
    const shown = (similar.length > 0 ? similar : keys).slice(0, KEYS_SHOWN).map((each) => `'${each}'`);
    const known = keys.length === 0 ? 'It is empty.' : `Among its ${keys.length} keys: ${shown.join(', ')}.`;
    return new StatusError('NOT_FOUND', `The checkpoint ${this.path} has no key '${key}'. ${known}`);
  }
}
