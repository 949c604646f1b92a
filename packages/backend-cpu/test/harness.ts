// Runs one program on the CPU device and on the reference device, and compares what they give.

import { cpuDevice } from '@haft/backend-cpu';
import type { Device, Node, Program } from '@haft/compiler';
import {
  compileProgram,
  type ObservedRun,
  observeRuns,
  ProgramBuilder,
  referenceDevice,
} from '@haft/compiler/internal';
import type { DType, HostTensor, Shape } from '@haft/core';
import {
  allocateHost,
  bytesOf,
  decodeNumbers,
  elementCount,
  encodeNumbers,
  formatType,
  type IntegerDType,
  integerRange,
  isComplex,
  isFloat,
  isInteger,
  type NumericData,
} from '@haft/core/internal';
import fc from 'fast-check';

export const INTEGERS: readonly DType[] = ['int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'uint32', 'uint64'];
export const FLOATS: readonly DType[] = ['float32', 'float64'];
export const NUMBERS: readonly DType[] = [...INTEGERS, ...FLOATS];
export const REALS: readonly DType[] = ['bool', ...NUMBERS];
export const CASTABLE: readonly DType[] = [...REALS, 'float16', 'bfloat16'];
export const MOVABLE: readonly DType[] = [...CASTABLE, 'complex64', 'complex128', 'qint16', 'float8_e5m2'];

/** On both sides of a vector, a tile and a block. */
export const LENGTHS = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 64, 255, 257, 1023, 1025, 2047, 2049, 4100];

export const SPECIAL_FLOATS = [NaN, Infinity, -Infinity, 0, -0, 1, -1, 0.5, -0.5, 2.5, -3, 1e-30, -1e-30, 1e30, -1e30];

export type Random = () => number;
export type Build = (p: ProgramBuilder, ...inputs: Node[]) => Node | Node[];

/** Uniform on [0, 1), by xorshift. Large tensors are drawn from a seed, as fast-check is slow to make and shrink them. */
export function randomFrom(seed: number): Random {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

export function pick<T>(random: Random, choices: readonly T[]): T {
  return choices[Math.floor(random() * choices.length)];
}

export function forAll<T>(cases: fc.Arbitrary<T>, runs: number, check: (each: T, random: Random) => void): void {
  const property = fc.property(cases, fc.noShrink(fc.nat()), (each, seed) => check(each, randomFrom(seed)));
  fc.assert(property, { seed: 2024, numRuns: runs, endOnFailure: true });
}

export function filled(dtype: DType, shape: Shape, draw: (index: number) => number | bigint): HostTensor {
  const length = elementCount(shape) * (isComplex(dtype) ? 2 : 1);
  return encodeNumbers(
    Array.from({ length }, (_, index) => draw(index)),
    dtype,
    shape,
  );
}

/** Small whole numbers, whose sums and products are exact in any order. `specials` is the share of NaN and infinities. */
export function smallValues(random: Random, dtype: DType, shape: Shape, specials = 0): HostTensor {
  const draw = (): number => Math.floor(random() * 7) - 3;
  if (!isFloat(dtype)) return filled(dtype, shape, dtype === 'bool' ? () => Number(random() < 0.5) : draw);
  return filled(dtype, shape, () => (random() < specials ? pick(random, [NaN, Infinity, -Infinity]) : draw()));
}

function wildIntegers(random: Random, dtype: IntegerDType, shape: Shape): HostTensor {
  const [lowest, highest] = integerRange(dtype);
  const edges = [lowest, highest, 0n, 1n, -1n, 2n, 3n, 7n, 31n, 32n, 64n, -5n];
  const tensor = allocateHost({ dtype, shape });
  const data = tensor.data as NumericData;
  const bytes = bytesOf(data);
  for (let i = 0; i < bytes.length; i++) bytes[i] = random() * 256;
  for (let i = 0; i < data.length; i++) {
    if (random() < 0.6) data[i] = typeof data[i] === 'bigint' ? pick(random, edges) : Number(pick(random, edges));
  }
  return tensor;
}

/** Values from the whole range of the type, with many from its edges. */
export function wildValues(random: Random, dtype: DType, shape: Shape): HostTensor {
  if (isInteger(dtype)) return wildIntegers(random, dtype, shape);
  if (!isFloat(dtype)) return smallValues(random, dtype, shape);
  return filled(dtype, shape, () =>
    random() < 0.3 ? pick(random, SPECIAL_FLOATS) : (2 * random() - 1) * pick(random, [1e-6, 1, 1, 10, 100, 1e5, 1e10]),
  );
}

export function programOf(inputs: readonly HostTensor[], build: Build): Program {
  const p = new ProgramBuilder();
  return p.finish([build(p, ...inputs.map((input) => p.input(input)))].flat());
}

export function runOn(device: Device, program: Program, inputs: readonly HostTensor[]): HostTensor[] {
  const executable = device === cpuDevice() ? compileProgram(program, device) : device.compile(program);
  const buffers = inputs.map((input) => device.upload(input));
  try {
    const results = executable.run(buffers);
    buffers.push(...results);
    return results.map((result, index) => device.download(result, program.outputs[index]));
  } finally {
    for (const buffer of buffers) buffer.release();
    executable.dispose();
  }
}

export interface Tolerance {
  readonly relative?: number;
  readonly absolute?: number;
}

/** Denormal results are flushed to zero. */
function smallestNormal(dtype: DType): number {
  return dtype === 'float64' ? 2.3e-308 : 1.2e-38;
}

export function expectClose(actual: HostTensor, expected: HostTensor, tolerance: Tolerance = {}): void {
  const { relative = 0, absolute = smallestNormal(expected.dtype) } = tolerance;
  const [got, wanted] = [decodeNumbers(actual), decodeNumbers(expected)];
  for (let i = 0; i < wanted.length; i++) {
    if (got[i] === wanted[i] || Object.is(got[i], wanted[i])) continue;
    const [a, b] = [Number(got[i]), Number(wanted[i])];
    const isNear = Number.isFinite(b) && Math.abs(a - b) <= absolute + relative * Math.abs(b);
    if (!isFloat(expected.dtype) || !isNear) {
      throw new Error(`Element ${i} of ${formatType(expected)} is ${got[i]}, not ${wanted[i]}.`);
    }
  }
}

export function expectSameAsReference(inputs: readonly HostTensor[], build: Build, tolerance?: Tolerance): void {
  const program = programOf(inputs, build);
  const expected = runOn(referenceDevice, program, inputs);
  for (const [index, actual] of runOn(cpuDevice(), program, inputs).entries()) {
    expectClose(actual, expected[index], tolerance);
  }
}

/** Each kernel that ran during `body`, in order. */
export function timeKernels(body: () => void): { kernel: string; milliseconds: number }[] {
  const runs: ObservedRun[] = [];
  const stop = observeRuns((run) => runs.push(run));
  try {
    body();
  } finally {
    stop();
  }
  return runs.flatMap((run) => run.kernels()).map(({ name, milliseconds }) => ({ kernel: name, milliseconds }));
}
