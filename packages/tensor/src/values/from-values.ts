// Turns JavaScript values into a host tensor, and refuses any that would not survive the trip.

import type { DType, HostTensor, Shape } from '@haft/core';
import {
  checkHeapRoom,
  checkShape,
  decodeNumbers,
  elementCount,
  encodeNumbers,
  formatShape,
  HEAP_BYTES,
  integerRange,
  invalidArgument,
  isBigInteger,
  isComplex,
  isDType,
  isFloat,
  isInteger,
  MAX_RANK,
  type NumericData,
} from '@haft/core/internal';
import { isOfAnotherCopy, OF_ANOTHER_COPY } from './copies.js';
import type { Complex, Scalar, TensorValues, TypedArray } from './types.js';

const ARRAY_DTYPES: Readonly<Record<string, DType>> = {
  Float32Array: 'float32',
  Float64Array: 'float64',
  Int8Array: 'int8',
  Int16Array: 'int16',
  Int32Array: 'int32',
  BigInt64Array: 'int64',
  Uint8Array: 'uint8',
  Uint8ClampedArray: 'uint8',
  Uint16Array: 'uint16',
  Uint32Array: 'uint32',
  BigUint64Array: 'uint64',
};

const SCALAR_DTYPES: Readonly<Record<string, DType>> = {
  bigint: 'int64',
  boolean: 'bool',
  string: 'string',
};

export function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && 'length' in value;
}

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || isTypedArray(value);
}

function isComplexNumber(value: unknown): value is Complex {
  return typeof (value as Complex | null)?.re === 'number' && typeof (value as Complex).im === 'number';
}

export function describe(value: unknown): string {
  if (typeof value === 'string') return `'${value}'`;
  if (typeof value === 'bigint') return `${value}n`;
  if (isList(value)) return `a list of ${value.length}`;
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  const name = value.constructor?.name ?? 'Object';
  if (isOfAnotherCopy(value)) return `a ${name} ${OF_ANOTHER_COPY}`;
  return name === 'Object' ? 'an object' : `a ${name}`;
}

/** The shape and the dtype that the first element along each axis suggests. */
function probe(values: unknown, op: string): { shape: number[]; dtype: DType } {
  const shape: number[] = [];
  let level = values;
  while (isList(level)) {
    if (shape.push(level.length) > MAX_RANK)
      throw invalidArgument(`${op}: the arrays nest more than ${MAX_RANK} deep.`);
    if (isTypedArray(level)) return { shape, dtype: ARRAY_DTYPES[level[Symbol.toStringTag]] ?? 'float32' };
    level = level[0];
  }
  return { shape, dtype: isComplexNumber(level) ? 'complex64' : (SCALAR_DTYPES[typeof level] ?? 'float32') };
}

function position(index: number, shape: Shape): string {
  const along = (axis: number): number => Math.floor(index / elementCount(shape.slice(axis + 1))) % shape[axis];
  return shape.length === 0 ? '' : ` at ${formatShape(shape.map((_, axis) => along(axis)))}`;
}

/** Calls `visit` with each innermost row, in order. */
function forEachRow(values: unknown, shape: Shape, op: string, visit: (row: ArrayLike<unknown>) => void): void {
  const path: number[] = [];
  const descend = (level: unknown): void => {
    const size = shape[path.length];
    if (!isList(level) || level.length !== size) {
      const found = `${describe(level)} at ${formatShape(path)}`;
      throw invalidArgument(`${op}: the array is ragged: expected a list of ${size}, but found ${found}.`);
    }
    if (path.length === shape.length - 1) {
      visit(level);
      return;
    }
    for (let index = 0; index < size; index++) {
      path.push(index);
      descend(level[index]);
      path.pop();
    }
  };
  if (shape.length === 0) visit([values]);
  else descend(values);
}

function leavesOf(values: unknown, shape: Shape, op: string): ArrayLike<unknown> {
  if (shape.length === 1) return values as ArrayLike<unknown>;
  const leaves: unknown[] = [];
  checkHeapRoom(elementCount(shape) * HEAP_BYTES.number, () => `${op}: nested arrays of ${formatShape(shape)}`);
  forEachRow(values, shape, op, (row) => {
    for (let index = 0; index < row.length; index++) leaves.push(row[index]);
  });
  return leaves;
}

/** Whether a value can be stored as `dtype`. Floats may be rounded; overflow is seen after that. */
function acceptorFor(dtype: DType): (value: unknown) => boolean {
  const isNumeric = (value: unknown): value is number | bigint =>
    typeof value === 'number' || typeof value === 'bigint';
  if (dtype === 'string') return (value) => typeof value === 'string';
  if (dtype === 'bool') return (value) => typeof value === 'boolean' || value === 0 || value === 1;
  if (isFloat(dtype)) return isNumeric;
  if (isComplex(dtype)) return (value) => isNumeric(value) || isComplexNumber(value);
  if (!isInteger(dtype)) return () => false;
  const range = integerRange(dtype);
  const [lowest, highest] = isBigInteger(dtype) ? range : range.map(Number);
  return (value) =>
    isNumeric(value) && (typeof value === 'bigint' || Number.isInteger(value)) && value >= lowest && value <= highest;
}

function encode(leaves: ArrayLike<Scalar>, dtype: DType, shape: Shape): HostTensor {
  if (dtype === 'string') {
    checkHeapRoom(leaves.length * HEAP_BYTES.view, () => `${leaves.length} strings`);
    const encoder = new TextEncoder();
    return { dtype, shape, data: Array.from(leaves as ArrayLike<string>, (text) => encoder.encode(text)) };
  }
  if (!isComplex(dtype)) return encodeNumbers(leaves as ArrayLike<number>, dtype, shape);
  const parts = Array.from(leaves).flatMap((value) =>
    isComplexNumber(value) ? [value.re, value.im] : [Number(value), 0],
  );
  return encodeNumbers(parts, dtype, shape);
}

function convert(leaves: ArrayLike<unknown>, dtype: DType, shape: Shape, op: string): HostTensor {
  const refuse = (index: number): never => {
    const value = leaves[index];
    const problem = isList(value) ? 'the array is ragged: expected a single value, but found' : `${dtype} cannot hold`;
    throw invalidArgument(`${op}: ${problem} ${describe(value)}${position(index, shape)}.`);
  };
  const accepts = acceptorFor(dtype);
  for (let index = 0; index < leaves.length; index++) {
    if (!accepts(leaves[index])) refuse(index);
  }
  const tensor = encode(leaves as ArrayLike<Scalar>, dtype, shape);
  if (isFloat(dtype) && dtype !== 'float64') {
    const stored = decodeNumbers(tensor);
    for (let index = 0; index < stored.length; index++) {
      if (!Number.isFinite(stored[index]) && Number.isFinite(Number(leaves[index]))) refuse(index);
    }
  }
  return tensor;
}

export function checkDType(dtype: unknown, op: string): asserts dtype is DType {
  if (!isDType(dtype))
    throw invalidArgument(`${op}: ${describe(dtype)} is not a dtype. Dtypes are spelt like 'float32'.`);
}

/** The result may share memory with a typed array that it was given. `op` is the name that messages start with. */
export function fromValues(values: TensorValues, op: string, wantedDType?: DType, wantedShape?: Shape): HostTensor {
  if (wantedDType !== undefined) checkDType(wantedDType, op);
  const found = probe(values, op);
  const dtype = wantedDType ?? found.dtype;
  const isStoredAlready = isTypedArray(values) && dtype === found.dtype && !(values instanceof Uint8ClampedArray);
  const { data } = isStoredAlready
    ? { data: values as NumericData }
    : convert(leavesOf(values, found.shape, op), dtype, found.shape, op);
  if (wantedShape === undefined) return { dtype, shape: found.shape, data };
  checkShape(wantedShape, op);
  if (elementCount(wantedShape) !== elementCount(found.shape)) {
    const count = elementCount(found.shape);
    throw invalidArgument(`${op}: ${count} values cannot fill the shape ${formatShape(wantedShape)}.`);
  }
  return { dtype, shape: [...wantedShape], data };
}
