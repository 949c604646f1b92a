// TensorFlow's DataType enum.

import type { DType } from '@haft/core';
import { DTYPES, invalidArgument, tensorFlowName, unimplemented } from '@haft/core/internal';

/** Each name's number is its position. */
const NAMES = `
  INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 BFLOAT16 QINT16 QUINT16
  UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ
  FLOAT8_E5M2FNUZ INT4 UINT4 INT2 UINT2`
  .trim()
  .split(/\s+/)
  .map((name) => `DT_${name}`);

/** What is added to a type's number to mean a reference to a TensorFlow 1 variable of that type. */
const REFERENCE = 100;

export const DATA_TYPES: Readonly<Record<string, number>> = Object.fromEntries([
  ...NAMES.map((name, number) => [name, number]),
  ...NAMES.map((name, number) => [`${name}_REF`, number + REFERENCE]).slice(1),
]);

const BY_NUMBER: ReadonlyMap<number, DType> = new Map(DTYPES.map((dtype) => [dataTypeOf(dtype), dtype]));

export function dataTypeOf(dtype: DType): number {
  return DATA_TYPES[tensorFlowName(dtype)];
}

export function isReferenceType(dataType: number): boolean {
  return dataType > REFERENCE;
}

/** The type itself, or that to which it refers. */
export function valueTypeOf(dataType: number): number {
  return isReferenceType(dataType) ? dataType - REFERENCE : dataType;
}

export function referenceTo(dataType: number): number {
  return valueTypeOf(dataType) + REFERENCE;
}

/** The dtype, or that to which a reference type refers. Undefined if Haft has no such dtype. */
export function findDType(dataType: number): DType | undefined {
  return BY_NUMBER.get(valueTypeOf(dataType));
}

/** As `findDType`, but throws. `subject` starts the message. */
export function toDType(dataType: number, subject: string): DType {
  const dtype = findDType(dataType);
  if (dtype !== undefined) return dtype;
  const name = NAMES[dataType];
  if (dataType !== 0 && name !== undefined) throw unimplemented(`${subject} has the dtype ${name}, which Haft lacks.`);
  throw invalidArgument(`${subject} has no valid dtype: its number is ${dataType}.`);
}
