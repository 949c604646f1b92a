// Shapes and tensors from their messages. In each function, `subject` says whose they are and starts any message.

import type { DType, HostTensor, PartialShape, Shape, TensorType } from '@haft/core';
import {
  allocateHost,
  byteLength,
  bytesOf,
  elementCount,
  formatShape,
  formatType,
  invalidArgument,
  isComplex,
  isFullyKnown,
  isOpaque,
  MAX_RANK,
  type NumberArray,
  unimplemented,
} from '@haft/core/internal';
import { ByteReader } from '../io/byte-reader.js';
import { normalizeBools } from '../io/elements.js';
import { dataTypeOf, toDType } from './data-type.js';
import type { Proto } from './messages.js';
import type { Init } from './schema.js';

/** A few bytes can declare a constant of any size, so one that is not spelt out may be no larger than a message. */
const MAX_FILLED_BYTES = 2 ** 31;

/** An absent message is a scalar's shape. */
export function toPartialShape(proto: Proto<'TensorShapeProto'> | undefined, subject: string): PartialShape {
  if (proto === undefined) return [];
  if (proto.unknownRank) return null;
  if (proto.dim.length > MAX_RANK) {
    throw invalidArgument(`${subject} has ${proto.dim.length} axes, and the limit is ${MAX_RANK}.`);
  }
  return proto.dim.map(({ size }) => {
    if (size < -1n || size > Number.MAX_SAFE_INTEGER) throw invalidArgument(`${subject} has an axis of size ${size}.`);
    return size === -1n ? null : Number(size);
  });
}

export function toShape(proto: Proto<'TensorShapeProto'> | undefined, subject: string): Shape {
  const shape = toPartialShape(proto, subject);
  if (isFullyKnown(shape) && Number.isSafeInteger(elementCount(shape))) return shape;
  throw invalidArgument(`${subject} has the shape ${formatShape(shape)}, which no tensor can have.`);
}

export function shapeProtoOf(shape: PartialShape): Init<Proto<'TensorShapeProto'>> {
  return shape === null ? { unknownRank: true } : { dim: shape.map((size) => ({ size: BigInt(size ?? -1) })) };
}

export function tensorProtoOf({ dtype, shape, data }: HostTensor): Init<Proto<'TensorProto'>> {
  const elements = Array.isArray(data) ? { stringVal: data } : { tensorContent: bytesOf(data) };
  return { dtype: dataTypeOf(dtype), tensorShape: shapeProtoOf(shape), ...elements };
}

export type ValueField = Extract<keyof Proto<'TensorProto'>, `${string}Val`>;

const VALUE_FIELDS: Readonly<Partial<Record<DType, ValueField>>> = {
  float16: 'halfVal',
  bfloat16: 'halfVal',
  float32: 'floatVal',
  float64: 'doubleVal',
  int64: 'int64Val',
  uint32: 'uint32Val',
  uint64: 'uint64Val',
  complex64: 'scomplexVal',
  complex128: 'dcomplexVal',
  bool: 'boolVal',
  string: 'stringVal',
  float8_e5m2: 'float8Val',
  float8_e4m3fn: 'float8Val',
};

/** The field of a TensorProto that lists elements of this dtype. */
export function valueFieldOf(dtype: DType): ValueField {
  return VALUE_FIELDS[dtype] ?? 'intVal';
}

/** All the lengths as varints, then all the strings. */
function stringsFromContent(content: Uint8Array, type: TensorType, subject: string): HostTensor {
  const reader = new ByteReader(content, subject);
  const count = elementCount(type.shape);
  if (count > content.length) throw invalidArgument(`${subject} is too short for ${formatType(type)}.`);
  const tensor = allocateHost(type);
  const lengths = Float64Array.from({ length: count }, () => reader.varint());
  for (let i = 0; i < count; i++) (tensor.data as Uint8Array[])[i] = reader.bytes(lengths[i]).slice();
  if (reader.remaining > 0) throw invalidArgument(`${subject} is too long for ${formatType(type)}.`);
  return tensor;
}

function fromContent(content: Uint8Array, type: TensorType, subject: string): HostTensor {
  if (type.dtype === 'string') return stringsFromContent(content, type, subject);
  if (content.length !== byteLength(type)) {
    const sizes = `${formatType(type)}, which is ${byteLength(type)} bytes, but holds ${content.length}`;
    throw invalidArgument(`${subject} declares ${sizes}.`);
  }
  const tensor = allocateHost(type);
  const bytes = bytesOf(tensor.data as NumberArray);
  bytes.set(content);
  normalizeBools(bytes, type.dtype);
  return tensor;
}

/** As in TensorFlow, a short list repeats its last element, an empty one means zeros, and a long one is cut. */
function fromValues(values: ArrayLike<unknown>, type: TensorType, subject: string): HostTensor {
  const width = isComplex(type.dtype) ? 2 : 1;
  if (values.length % width !== 0) throw invalidArgument(`${subject} ends with half of a complex number.`);
  if (byteLength(type) > MAX_FILLED_BYTES) {
    throw invalidArgument(`${subject} declares ${formatType(type)}, over the limit of 2 GiB for a constant.`);
  }
  const tensor = allocateHost(type);
  const data = tensor.data as unknown[];
  const given = Math.min(values.length, data.length);
  for (let i = 0; i < given; i++) data[i] = values[i];
  if (given === 0) return tensor;
  if (width === 1) data.fill(data[given - 1], given);
  else for (let i = given; i < data.length; i++) data[i] = data[i - width];
  return tensor;
}

export function tensorTypeOf(proto: Proto<'TensorProto'>, subject: string): TensorType {
  return { dtype: toDType(proto.dtype, subject), shape: toShape(proto.tensorShape, subject) };
}

/** The result shares no memory with the message. */
export function toHostTensor(proto: Proto<'TensorProto'>, subject: string): HostTensor {
  const type = tensorTypeOf(proto, subject);
  if (isOpaque(type.dtype)) throw unimplemented(`${subject} is a ${type.dtype} constant, which Haft cannot read.`);
  if (proto.tensorContent.length > 0) return fromContent(proto.tensorContent, type, subject);
  const values =
    type.dtype === 'string' ? proto.stringVal.map((each) => each.slice()) : proto[valueFieldOf(type.dtype)];
  return fromValues(values, type, subject);
}
