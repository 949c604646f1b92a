export type HalfDType = 'float16' | 'bfloat16';
export type FloatDType = HalfDType | 'float32' | 'float64';
export type IntegerDType = 'int8' | 'int16' | 'int32' | 'int64' | 'uint8' | 'uint16' | 'uint32' | 'uint64';
export type ComplexDType = 'complex64' | 'complex128';

/** Types that can be held and passed on, but not computed with. */
export type StorageDType =
  'qint8' | 'quint8' | 'qint16' | 'quint16' | 'qint32' | 'float8_e5m2' | 'float8_e4m3fn' | 'resource' | 'variant';

/** The type of a tensor's elements, spelt as in NumPy. */
export type DType = FloatDType | IntegerDType | ComplexDType | 'bool' | 'string' | StorageDType;

type Category = 'float' | 'signed' | 'unsigned' | 'complex' | 'bool' | 'string' | 'storage' | 'opaque';

interface DTypeInfo {
  readonly category: Category;
  /** Bytes per element; 0 where elements have no fixed size. */
  readonly size: number;
  readonly tensorFlowName: string;
}

const INFO: Readonly<Record<DType, DTypeInfo>> = {
  float16: { category: 'float', size: 2, tensorFlowName: 'DT_HALF' },
  bfloat16: { category: 'float', size: 2, tensorFlowName: 'DT_BFLOAT16' },
  float32: { category: 'float', size: 4, tensorFlowName: 'DT_FLOAT' },
  float64: { category: 'float', size: 8, tensorFlowName: 'DT_DOUBLE' },
  int8: { category: 'signed', size: 1, tensorFlowName: 'DT_INT8' },
  int16: { category: 'signed', size: 2, tensorFlowName: 'DT_INT16' },
  int32: { category: 'signed', size: 4, tensorFlowName: 'DT_INT32' },
  int64: { category: 'signed', size: 8, tensorFlowName: 'DT_INT64' },
  uint8: { category: 'unsigned', size: 1, tensorFlowName: 'DT_UINT8' },
  uint16: { category: 'unsigned', size: 2, tensorFlowName: 'DT_UINT16' },
  uint32: { category: 'unsigned', size: 4, tensorFlowName: 'DT_UINT32' },
  uint64: { category: 'unsigned', size: 8, tensorFlowName: 'DT_UINT64' },
  complex64: { category: 'complex', size: 8, tensorFlowName: 'DT_COMPLEX64' },
  complex128: { category: 'complex', size: 16, tensorFlowName: 'DT_COMPLEX128' },
  bool: { category: 'bool', size: 1, tensorFlowName: 'DT_BOOL' },
  string: { category: 'string', size: 0, tensorFlowName: 'DT_STRING' },
  qint8: { category: 'storage', size: 1, tensorFlowName: 'DT_QINT8' },
  quint8: { category: 'storage', size: 1, tensorFlowName: 'DT_QUINT8' },
  qint16: { category: 'storage', size: 2, tensorFlowName: 'DT_QINT16' },
  quint16: { category: 'storage', size: 2, tensorFlowName: 'DT_QUINT16' },
  qint32: { category: 'storage', size: 4, tensorFlowName: 'DT_QINT32' },
  float8_e5m2: { category: 'storage', size: 1, tensorFlowName: 'DT_FLOAT8_E5M2' },
  float8_e4m3fn: { category: 'storage', size: 1, tensorFlowName: 'DT_FLOAT8_E4M3FN' },
  resource: { category: 'opaque', size: 0, tensorFlowName: 'DT_RESOURCE' },
  variant: { category: 'opaque', size: 0, tensorFlowName: 'DT_VARIANT' },
};

export const DTYPES = Object.keys(INFO) as readonly DType[];

export function isDType(name: unknown): name is DType {
  return typeof name === 'string' && Object.hasOwn(INFO, name);
}

/** Bytes per element; 0 for strings, resources and variants. */
export function dtypeSize(dtype: DType): number {
  return INFO[dtype].size;
}

export function tensorFlowName(dtype: DType): string {
  return INFO[dtype].tensorFlowName;
}

export function isFloat(dtype: DType): dtype is FloatDType {
  return INFO[dtype].category === 'float';
}

export function isHalf(dtype: DType): dtype is HalfDType {
  return dtype === 'float16' || dtype === 'bfloat16';
}

export function isComplex(dtype: DType): dtype is ComplexDType {
  return INFO[dtype].category === 'complex';
}

export function isUnsigned(dtype: DType): boolean {
  return INFO[dtype].category === 'unsigned';
}

export function isInteger(dtype: DType): dtype is IntegerDType {
  return INFO[dtype].category === 'signed' || isUnsigned(dtype);
}

/** Whether elements read as bigint. */
export function isBigInteger(dtype: DType): dtype is 'int64' | 'uint64' {
  return dtype === 'int64' || dtype === 'uint64';
}

/** Whether a tensor of this type stands for an object, such as a variable or a list, and has no bytes. */
export function isOpaque(dtype: DType): dtype is 'resource' | 'variant' {
  return dtype === 'resource' || dtype === 'variant';
}

/** Whether a gradient can flow through a tensor of this type. */
export function isDifferentiable(dtype: DType): boolean {
  return isFloat(dtype) || isComplex(dtype) || isOpaque(dtype);
}

/** The type of each part of a complex number. Other types are their own real type. */
export function realDType(dtype: DType): DType {
  if (dtype === 'complex64') return 'float32';
  return dtype === 'complex128' ? 'float64' : dtype;
}

/** The smallest and largest value of an integer type. */
export function integerRange(dtype: IntegerDType): readonly [bigint, bigint] {
  const bits = BigInt(8 * dtypeSize(dtype));
  return isUnsigned(dtype) ? [0n, (1n << bits) - 1n] : [-(1n << (bits - 1n)), (1n << (bits - 1n)) - 1n];
}
