// The addon trusts nothing that it is given. A failure here is as likely to be a crash as a failed expectation.

import { encodeSchedule, loadAddon } from '@haft/backend-cpu/internal';
import type { Node } from '@haft/compiler';
import {
  type Kernel,
  linalg,
  ProgramBuilder,
  type RowsKernel,
  type Schedule,
  scheduleInSteps,
  withoutPauses,
} from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import { bytesOf, type NumericData } from '@haft/core/internal';
import { expect, test } from 'vitest';
import { pick, randomFrom } from './harness.js';

const addon = loadAddon();

/** An executable whose owner was collected would be gone before it is disposed. */
const OWNER = {};

type Input = (shape: Shape, dtype?: DType) => Node;

const CONV = { strides: [1, 1], dilations: [1, 1], padBefore: [1, 1], groups: 1 };
const POOL = { window: [2, 2], strides: [2, 2], padBefore: [0, 0] };

/** Between them, these use every kernel. */
const PROGRAMS: Readonly<Record<string, (p: ProgramBuilder, input: Input) => Node[]>> = {
  regions: (p, input) => {
    const x = p.transpose(input([5, 40]), [1, 0]);
    return [p.select(p.less(x, input([5])), p.exp(x), 2), p.cast(p.add(x, input([40, 1])), 'int8')];
  },
  moves: (p, input) => {
    const x = input([4, 6]);
    return [p.pad(x, input([]), [6, 9], [1, 2]), p.concat([x, input([4, 2])], 1), p.reverse(x, [1])];
  },
  indexing: (p, input) => {
    const [x, at] = [input([4, 6]), input([3], 'int32')];
    p.check(p.less(at, -5), 'negative', at);
    return [p.scatter('add', x, at, p.gather(x, at, 0)), p.iota([7])];
  },
  lines: (p, input) => {
    const x = input([3, 200, 2]);
    const scanned = p.scan(x, 1, { combine: 'add', exclusive: true, reverse: true });
    return [p.sum(x, [1]), p.argReduce('max', x, 1), scanned, p.argSort(x, true)];
  },
  products: (p, input) => {
    const x = input([7, 9]);
    return [p.add(p.matmul(x, input([9, 5])), input([5])), p.matmul(x, input([9, 1]))];
  },
  rows: (p, input) => {
    const [q, k] = [input([2, 4, 3]), input([2, 5, 3])];
    const scores = p.matmul(q, k, false, true);
    const weights = p.sub(scores, p.sum(scores, [2], true));
    return [p.matmul(weights, k), p.matmul(weights, q, true), p.sum(p.neg(input([64, 2])), [0])];
  },
  convolutions: (p, input) => {
    const [x, w, dy] = [input([2, 5, 5, 3]), input([3, 3, 3, 4]), input([2, 5, 5, 4])];
    return [
      p.emit('conv', CONV, [x, w], dy),
      p.emit('convInputGrad', CONV, [dy, w], x),
      p.emit('convFilterGrad', CONV, [x, dy], w),
      p.emit('conv', { ...CONV, groups: 3 }, [x, input([3, 3, 1, 3])], x),
    ];
  },
  pools: (p, input) => {
    const [x, dy] = [input([2, 6, 6, 3]), input([2, 3, 3, 3])];
    return [
      p.emit('maxPool', POOL, [x], dy),
      p.emit('maxPoolGrad', POOL, [x, dy], x),
      p.emit('maxPoolSelect', POOL, [x, x], dy),
      p.emit('avgPool', POOL, [x], dy),
      p.emit('avgPoolGrad', POOL, [dy], x),
    ];
  },
  transforms: (p, input) => [p.fft(input([3, 8], 'complex64'), 1, false), p.fft(input([2, 7], 'complex128'), 1, true)],
  factorisations: (p, input) => {
    const x = input([2, 3, 3], 'float64');
    return [
      linalg.cholesky(p, x),
      linalg.lu(p, x).factors,
      linalg.triangularSolve(p, x, input([2, 3, 2], 'float64'), 'lower'),
      linalg.qr(p, input([4, 2], 'complex128'), true).q,
      linalg.eigh(p, x, true)[1],
      linalg.svd(p, x, true)[2],
    ];
  },
  philox: (p, input) => [
    p.emit('philox', {}, [input([1], 'uint64'), input([2], 'uint64')], { dtype: 'uint32', shape: [5, 4] }),
  ],
};

function scheduleOf(name: string): Schedule<Kernel | RowsKernel> {
  const p = new ProgramBuilder();
  const program = p.finish(PROGRAMS[name](p, (shape, dtype = 'float32') => p.input({ dtype, shape })));
  return withoutPauses(scheduleInSteps(program, { fusesRows: true }));
}

/** Returns the code of the failure, if there is one. */
function attempt(words: Float64Array, { constants, inputByteLengths }: Schedule<unknown>): string {
  const inputs = inputByteLengths.map((length) => addon.upload(new Uint8Array(length)));
  const command = new Int32Array(64).fill(-1);
  try {
    const constantBytes = constants.map(({ data }) => bytesOf(data as NumericData));
    command.set([addon.compile(words, constantBytes, OWNER), ...inputs]);
    addon.run(command);
    for (const id of command.subarray(1)) {
      if (id >= 0 && !inputs.includes(id)) addon.release(id);
    }
    return 'OK';
  } catch (error) {
    return (error as { code?: string }).code ?? 'CHECK';
  } finally {
    for (const id of inputs) addon.release(id);
    if (command[0] >= 0) addon.dispose(command[0]);
  }
}

test.each(Object.keys(PROGRAMS))('a damaged schedule of %s is refused or runs in bounds', (name) => {
  const before = addon.memory();
  const planned = scheduleOf(name);
  const { words } = withoutPauses(encodeSchedule(addon, planned));
  const outcomes = new Set<string>();
  const replacements = (word: number): number[] => [
    ...[0, 1, 2, 3, 12, 64, -1, -64, word + 1, word - 1, 2 * word],
    ...[2 ** 44, 2 ** 53, -(2 ** 53), 0.5, NaN, Infinity],
  ];
  expect(attempt(words, planned)).toBe('OK');
  for (const [index, word] of words.entries()) {
    expect(attempt(words.subarray(0, index), planned)).toBe('INVALID_ARGUMENT');
    for (const replacement of replacements(word)) outcomes.add(attempt(words.with(index, replacement), planned));
  }
  const random = randomFrom(7);
  for (let round = 0; round < 5000; round++) {
    // One size usually appears in several shapes, which agree only if they change together.
    const target = words[Math.floor(random() * words.length)];
    const replacement = pick(random, replacements(target));
    const start = random() * words.length;
    const damaged = words.map((word, at) => (word === target && at >= start && random() < 0.8 ? replacement : word));
    outcomes.add(attempt(damaged, planned));
  }
  expect(['OK', 'CHECK', 'INVALID_ARGUMENT', 'RESOURCE_EXHAUSTED']).toEqual(expect.arrayContaining([...outcomes]));
  expect(addon.memory()).toEqual(before);
});

test('every function refuses arguments of the wrong kind, and ids that name nothing', () => {
  const detached = new Int32Array(4);
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  const junk = [undefined, null, -1, 2 ** 31 - 1, 'text', {}, [1], Symbol(), 5n, detached, Int32Array.of(1e6, 1e6)];
  const names = ['upload', 'download', 'share', 'release', 'releaseWith', 'compile', 'dispose', 'run'] as const;
  for (const name of names) {
    for (const first of junk) {
      for (const second of junk) {
        expect(() => Reflect.apply(addon[name], undefined, [first, second, {}])).toThrow(
          expect.objectContaining({ code: 'INVALID_ARGUMENT' }),
        );
      }
    }
  }
});

test('a command that is too short, or names a released buffer, is refused', () => {
  const planned = scheduleOf('philox');
  const owner = {};
  const executable = addon.compile(withoutPauses(encodeSchedule(addon, planned)).words, [], owner);
  const [key, counter] = planned.inputByteLengths.map((length) => addon.upload(new Uint8Array(length)));
  expect(() => addon.run(Int32Array.of(executable, key))).toThrow('room for every input');
  expect(() => addon.run(Int32Array.of(executable, key, counter), new Float64Array(0))).toThrow('each kernel');
  addon.release(counter);
  expect(() => addon.run(Int32Array.of(executable, key, counter))).toThrow('have not been released');
  expect(() => addon.release(counter)).toThrow('have not been released');
  addon.release(key);
  addon.dispose(executable);
});

test('a write stays inside its buffer, and leaves a shared one alone', () => {
  const id = addon.allocate(4);
  addon.write(id, 2, Uint8Array.of(3, 4));
  addon.write(id, 0, Uint8Array.of(1, 2));
  for (const offset of [-1, 3, 2 ** 62]) expect(() => addon.write(id, offset, Uint8Array.of(0, 0))).toThrow();
  const shared = addon.share(id);
  expect(() => addon.write(id, 0, Uint8Array.of(0))).toThrow('not shared');
  const bytes = new Uint8Array(4);
  addon.download(shared, bytes);
  expect([...bytes]).toEqual([1, 2, 3, 4]);
  for (const each of [id, shared]) addon.release(each);
  for (const size of [-1, 2 ** 62, 2 ** 70]) expect(() => addon.allocate(size)).toThrow();
});
