import { type DType, dtypeSize, isBigInteger, isComplex, isHalf, isOpaque } from './dtype.js';
import { bfloat16ToNumber, float16ToNumber, numberToBfloat16, numberToFloat16 } from './half.js';
import { checkHeapRoom, HEAP_BYTES } from './heap.js';
import { checkShape, elementCount, formatType, type Shape, type TensorType } from './shape.js';
import { invalidArgument, StatusError } from './status.js';

export type NumberArray =
  Float32Array | Float64Array | Int8Array | Int16Array | Int32Array | Uint8Array | Uint16Array | Uint32Array;
export type BigIntArray = BigInt64Array | BigUint64Array;
export type NumericData = NumberArray | BigIntArray;

/**
 * Elements in row-major order, as they are stored: a bool is a byte of 0 or 1, a half float is its 16 bits, a complex
 * number is two floats, and a string is its bytes.
 */
export type HostData = NumericData | Uint8Array[];

/** A tensor's value in JavaScript memory. */
export interface HostTensor extends TensorType {
  readonly data: HostData;
}

interface StorageClass {
  new (length: number): NumericData;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): NumericData;
  readonly BYTES_PER_ELEMENT: number;
}

const STORAGE: Readonly<Record<Exclude<DType, 'string' | 'resource' | 'variant'>, StorageClass>> = {
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  complex64: Float32Array,
  complex128: Float64Array,
  bool: Uint8Array,
  qint8: Int8Array,
  quint8: Uint8Array,
  qint16: Int16Array,
  quint16: Uint16Array,
  qint32: Int32Array,
  float8_e5m2: Uint8Array,
  float8_e4m3fn: Uint8Array,
};

/** Beyond this an array of strings would exhaust the JavaScript heap, which ends the process. */
const MAX_STRINGS = 2 ** 25;
const EMPTY_STRING = new Uint8Array(0);

function storageOf(dtype: DType): StorageClass {
  if (dtype === 'string' || isOpaque(dtype)) throw invalidArgument(`A ${dtype} tensor has no fixed-size elements.`);
  return STORAGE[dtype];
}

export function byteLength({ dtype, shape }: TensorType): number {
  return elementCount(shape) * dtypeSize(dtype);
}

/** Zeros, or empty strings. Throws RESOURCE_EXHAUSTED if they do not fit in memory. */
export function allocateHost(type: TensorType): HostTensor {
  const { dtype, shape } = type;
  const count = elementCount(shape);
  const exhausted = (cause?: unknown): StatusError =>
    new StatusError('RESOURCE_EXHAUSTED', `Cannot allocate ${formatType(type)} (${count} elements).`, { cause });
  if (dtype === 'string') {
    if (count > MAX_STRINGS) throw exhausted();
    checkHeapRoom(count * HEAP_BYTES.view, () => formatType(type));
    return { dtype, shape, data: new Array<Uint8Array>(count).fill(EMPTY_STRING) };
  }
  const Storage = storageOf(dtype);
  try {
    return { dtype, shape, data: new Storage(isComplex(dtype) ? 2 * count : count) };
  } catch (error) {
    throw exhausted(error);
  }
}

/** The same memory, as bytes. */
export function bytesOf(data: NumericData): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

/** The same memory, as elements of `dtype`. It is copied only if it is misaligned for them. */
export function viewAs(data: NumericData, dtype: DType): NumericData {
  const Storage = storageOf(dtype);
  const aligned = data.byteOffset % Storage.BYTES_PER_ELEMENT === 0 ? data : bytesOf(data).slice();
  return new Storage(aligned.buffer, aligned.byteOffset, aligned.byteLength / Storage.BYTES_PER_ELEMENT);
}

/** The elements as numbers that can be computed with: half floats are widened, and other types are not copied. */
export function decodeNumbers({ dtype, data }: HostTensor): NumericData {
  if (Array.isArray(data)) throw invalidArgument('A string tensor holds no numbers.');
  if (!isHalf(dtype)) return data;
  return Float32Array.from(data as Uint16Array, dtype === 'float16' ? float16ToNumber : bfloat16ToNumber);
}

/** Stores numbers as `dtype`, rounding floats and wrapping integers. Complex types take two numbers per element. */
export function encodeNumbers(values: ArrayLike<number | bigint>, dtype: DType, shape: Shape): HostTensor {
  const tensor = allocateHost({ dtype, shape });
  if (isBigInteger(dtype)) {
    const data = tensor.data as BigIntArray;
    for (let i = 0; i < data.length; i++) {
      const value = values[i];
      data[i] = typeof value === 'bigint' ? value : BigInt(Math.trunc(value));
    }
    return tensor;
  }
  const data = tensor.data as NumberArray;
  if (dtype === 'bool') {
    for (let i = 0; i < data.length; i++) data[i] = Number(values[i]) === 0 ? 0 : 1;
  } else if (isHalf(dtype)) {
    const encode = dtype === 'float16' ? numberToFloat16 : numberToBfloat16;
    for (let i = 0; i < data.length; i++) data[i] = encode(Number(values[i]));
  } else {
    for (let i = 0; i < data.length; i++) data[i] = Number(values[i]);
  }
  return tensor;
}

/** A scalar of any numeric type. A complex one has no imaginary part. */
export function hostScalar(value: number | bigint, dtype: DType): HostTensor {
  return encodeNumbers([value, 0], dtype, []);
}

/** The elements of a real tensor as a plain list. 64-bit integers beyond 2^53 lose precision. */
export function numbersOf(tensor: HostTensor): number[] {
  return Array.from(decodeNumbers(tensor) as ArrayLike<number | bigint>, Number);
}

/** Throws unless the data is stored as the dtype requires, and fills the shape exactly. */
export function checkHostTensor(tensor: HostTensor, op = 'createHandle'): void {
  const { dtype, shape, data } = tensor;
  checkShape(shape, op);
  const isStored = dtype === 'string' ? Array.isArray(data) : data instanceof storageOf(dtype);
  const length = elementCount(shape) * (isComplex(dtype) ? 2 : 1);
  if (isStored && data.length === length) return;
  throw invalidArgument(`${formatType(tensor)} cannot be made from ${data.constructor.name} of length ${data.length}.`);
}
