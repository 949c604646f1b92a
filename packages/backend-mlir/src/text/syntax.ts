// How MLIR spells types, attributes and constants.

import type { DType, HostTensor, TensorType } from '@haft/core';
import { bytesOf, decodeNumbers, isComplex, isFloat, type NumericData, unimplemented } from '@haft/core/internal';

const ELEMENT_TYPES: Partial<Record<DType, string>> = {
  bool: 'i1',
  int8: 'i8',
  int16: 'i16',
  int32: 'i32',
  int64: 'i64',
  uint8: 'ui8',
  uint16: 'ui16',
  uint32: 'ui32',
  uint64: 'ui64',
  float16: 'f16',
  bfloat16: 'bf16',
  float32: 'f32',
  float64: 'f64',
  complex64: 'complex<f32>',
  complex128: 'complex<f64>',
};

/** Longer constants are written as bytes, which parse faster. */
const MOST_ELEMENTS_SPELT = 8;

export function hasElementType(dtype: DType): boolean {
  return dtype in ELEMENT_TYPES;
}

export function typeText({ dtype, shape }: TensorType): string {
  if (!hasElementType(dtype)) throw unimplemented(`StableHLO has no tensors of ${dtype}.`);
  return `tensor<${[...shape, ELEMENT_TYPES[dtype]].join('x')}>`;
}

export function arrayText(values: readonly number[]): string {
  return values.length === 0 ? 'array<i64>' : `array<i64: ${values.join(', ')}>`;
}

/** Any byte but plain ASCII is escaped, in two hex digits. */
export function stringText(text: string): string {
  const spell = (byte: number): string =>
    /[ !#-[\]-~]/.test(String.fromCharCode(byte))
      ? String.fromCharCode(byte)
      : `\\${byte.toString(16).padStart(2, '0')}`;
  return `"${Array.from(new TextEncoder().encode(text), spell).join('')}"`;
}

/** MLIR wants a point in a float, and takes infinities and NaN only as bits. */
function floatText(value: number, dtype: DType): string | undefined {
  if (!Number.isFinite(value)) return undefined;
  const exact = (digits: number): boolean => Math.fround(Number(value.toPrecision(digits))) === value;
  const digits = dtype === 'float32' ? [6, 7, 8, 9].find(exact) : undefined;
  const shortest = Object.is(value, -0) ? '-0' : String(Number(value.toPrecision(digits)));
  return shortest.includes('.') ? shortest : shortest.replace(/e|$/, '.0$&');
}

function elementText(value: number | bigint, dtype: DType): string | undefined {
  if (dtype === 'bool') return value ? 'true' : 'false';
  return isFloat(dtype) ? floatText(value as number, dtype) : String(value);
}

function nested(texts: readonly string[], shape: readonly number[]): string {
  if (shape.length === 0) return texts[0];
  const width = texts.length / shape[0];
  const rowAt = (row: number): string => nested(texts.slice(row * width, (row + 1) * width), shape.slice(1));
  return `[${Array.from({ length: shape[0] }, (_, row) => rowAt(row)).join(', ')}]`;
}

/** The elements of a constant, without its type. A scalar's stand for those of any shape. */
export function denseText(tensor: HostTensor): string {
  const { dtype, shape, data } = tensor;
  if (data.length === 0) return 'dense<>';
  // Releases of MLIR differ on how bools are packed into bytes.
  if (dtype === 'bool' || (data.length <= MOST_ELEMENTS_SPELT && !isComplex(dtype))) {
    const texts = Array.from<number | bigint, string | undefined>(decodeNumbers(tensor), (x) => elementText(x, dtype));
    if (!texts.includes(undefined)) return `dense<${nested(texts as string[], shape)}>`;
  }
  const { buffer, byteOffset, byteLength } = bytesOf(data as NumericData);
  return `dense<"0x${Buffer.from(buffer, byteOffset, byteLength).toString('hex')}">`;
}
