// Moving elements of any dtype between host tensors.

import { type DType, type HostTensor, type Shape, StatusError } from '@haft/core';
import {
  allocateHost,
  checkHeapRoom,
  denseStrides,
  elementCount,
  encodeNumbers,
  HEAP_BYTES,
  isComplex,
} from '@haft/core/internal';

/** What a host tensor stores at one index. A complex number takes two. */
export type Stored = number | bigint | Uint8Array;

/** Beyond this, a JavaScript list would exhaust the heap, which ends the process. */
const MOST_LISTED = 2 ** 25;

export function storedIn(tensor: HostTensor): { [index: number]: Stored; readonly length: number } {
  return tensor.data;
}

/** How many stored values make up a slice of this shape. */
export function storedCount(dtype: DType, shape: Shape): number {
  return elementCount(shape) * (isComplex(dtype) ? 2 : 1);
}

export function fromStored(values: ArrayLike<Stored>, dtype: DType, shape: Shape = [values.length]): HostTensor {
  const tensor = allocateHost({ dtype, shape });
  const data = storedIn(tensor);
  for (let i = 0; i < data.length; i++) data[i] = values[i];
  return tensor;
}

/** Tensors of one dtype, one after another, as a vector. */
export function concatFlat(parts: readonly HostTensor[]): HostTensor {
  const count = parts.reduce((total, part) => total + elementCount(part.shape), 0);
  const result = allocateHost({ dtype: parts[0].dtype, shape: [count] });
  const target = storedIn(result);
  let next = 0;
  for (const { data } of parts) {
    for (let i = 0; i < data.length; i++) target[next++] = data[i];
  }
  return result;
}

export function intVectorOf(values: ArrayLike<number>, dtype: DType = 'int64'): HostTensor {
  return encodeNumbers(values, dtype, [values.length]);
}

/** Call before listing as many things as the data asks for. `what` is plural. */
export function checkListable(count: number, what: string): void {
  if (count > MOST_LISTED) {
    throw new StatusError('RESOURCE_EXHAUSTED', `it would make ${count} ${what}, but makes at most ${MOST_LISTED}.`);
  }
  checkHeapRoom(count * HEAP_BYTES.bigint, () => `${count} ${what}`);
}

/** The indices, values and shape of the sparse matrix whose rows start with the given numbers of `values`. */
export function sparseRows(lengths: readonly number[], values: HostTensor): [HostTensor, HostTensor, HostTensor] {
  const indices = allocateHost({ dtype: 'int64', shape: [values.shape[0], 2] });
  const data = indices.data as BigInt64Array;
  let [next, longest] = [0, 0];
  for (const [row, length] of lengths.entries()) {
    longest = Math.max(longest, length);
    for (let column = 0; column < length; column++) {
      data[next++] = BigInt(row);
      data[next++] = BigInt(column);
    }
  }
  return [indices, values, intVectorOf([lengths.length, longest])];
}

/** 0, and then the running total of `lengths`. */
export function splitsOf(lengths: readonly number[]): number[] {
  const splits = [0];
  for (const length of lengths) splits.push(splits[splits.length - 1] + length);
  return splits;
}

/** `Σ index[axis] * strides[axis]` for each index of `shape`, in row-major order. */
export function offsetsOf(shape: Shape, strides: readonly number[]): number[] {
  if (shape.includes(0)) return [];
  checkListable(elementCount(shape), 'elements');
  return shape.reduce<number[]>(
    (starts, size, axis) =>
      starts.flatMap((start) => Array.from({ length: size }, (_, i) => start + i * strides[axis])),
    [0],
  );
}

/** For each element of `target`, the element of `source` that is broadcast to it. */
export function broadcastOffsets(source: Shape, target: Shape): number[] {
  const own = denseStrides(source).map((stride, axis) => (source[axis] === 1 ? 0 : stride));
  return offsetsOf(target, [...new Array<number>(target.length - source.length).fill(0), ...own]);
}
