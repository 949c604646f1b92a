// Turns a host tensor into the JavaScript values that users read.

import { type DType, type HostTensor, StatusError } from '@haft/core';
import {
  checkHeapRoom,
  decodeNumbers,
  denseStrides,
  elementCount,
  formatNested,
  formatType,
  HEAP_BYTES,
  isBigInteger,
  isComplex,
  realDType,
} from '@haft/core/internal';
import type { Complex, DataOf, Nested, Scalar } from './types.js';

/** A byte order mark is text like any other, and must survive a round trip. */
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export function toData(tensor: HostTensor): DataOf<DType> {
  const { data } = tensor;
  return Array.isArray(data) ? data.map((bytes) => decoder.decode(bytes)) : decodeNumbers(tensor);
}

export function scalarReader(tensor: HostTensor): (index: number) => Scalar {
  const data = toData(tensor);
  if (tensor.dtype === 'bool') return (index) => data[index] !== 0;
  if (isComplex(tensor.dtype)) return (index) => ({ re: Number(data[2 * index]), im: Number(data[2 * index + 1]) });
  return (index) => data[index];
}

/** More arrays and elements than this would exhaust the JavaScript heap, which ends the process. */
const MOST_NESTED = 2 ** 25;

export function toNested(tensor: HostTensor): Nested<Scalar> {
  const { shape } = tensor;
  if (shape.some((_, axis) => elementCount(shape.slice(0, axis + 1)) > MOST_NESTED)) {
    throw new StatusError('RESOURCE_EXHAUSTED', `toArray: ${formatType(tensor)} is too large for arrays. Use data().`);
  }
  const arrays = shape.reduce((total, _, axis) => total + elementCount(shape.slice(0, axis)), 0);
  const isBoxed = isComplex(tensor.dtype) || isBigInteger(tensor.dtype) || tensor.dtype === 'string';
  const elementBytes = elementCount(shape) * (isBoxed ? 2 * HEAP_BYTES.bigint : HEAP_BYTES.number);
  checkHeapRoom(arrays * HEAP_BYTES.array + elementBytes, () => `toArray: ${formatType(tensor)}`);
  const read = scalarReader(tensor);
  const strides = denseStrides(shape);
  const build = (axis: number, offset: number): Nested<Scalar> =>
    axis === shape.length
      ? read(offset)
      : Array.from({ length: shape[axis] }, (_, index) => build(axis + 1, offset + index * strides[axis]));
  return build(0, 0);
}

/** The fewest digits that read back as the same float32. */
function shortFloat32(value: number): string {
  for (let digits = 1; digits < 9; digits++) {
    const shortened = Number(value.toPrecision(digits));
    if (Math.fround(shortened) === value) return String(shortened);
  }
  return String(Number(value.toPrecision(9)));
}

function formatScalar(value: Scalar, dtype: DType): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'object') return formatComplex(value, realDType(dtype));
  return typeof value === 'number' && dtype.includes('float') && dtype !== 'float64'
    ? shortFloat32(value)
    : String(value);
}

function formatComplex({ re, im }: Complex, dtype: DType): string {
  return `${formatScalar(re, dtype)}${im < 0 ? '' : '+'}${formatScalar(im, dtype)}i`;
}

/** Up to this many elements are shown whole. */
const MOST_SHOWN = 200;

/** The type and the values, as `console.log` shows them. */
export function formatTensor(tensor: HostTensor): string {
  const read = scalarReader(tensor);
  const style = { separator: ',', longestAxis: elementCount(tensor.shape) <= MOST_SHOWN ? MOST_SHOWN : 6 };
  const values = formatNested(tensor.shape, (index) => formatScalar(read(index), tensor.dtype), style);
  return `${formatType(tensor)}${tensor.shape.length > 1 ? '\n' : ' '}${values}`;
}
