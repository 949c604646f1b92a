// The elements of a V1 slice, which are a packed list inside three messages. They can run to gigabytes, so they are
// found and decoded here, a chunk at a time, rather than by the protobuf library.

import type { DType, TensorType } from '@haft/core';
import { byteLength, dtypeSize, elementCount, formatType, realDType } from '@haft/core/internal';
import { ByteReader } from '../io/byte-reader.js';
import { normalizeBools } from '../io/elements.js';
import { dataLoss } from '../io/errors.js';
import { withFile } from '../io/read.js';
import { decodeProto, valueFieldOf } from '../proto/index.js';
import { SCHEMA } from '../proto/messages.js';
import type { PieceReader } from './stored.js';
import type { Range } from './table/format.js';
import { readWhole, type TableValue } from './table/reader.js';

const [VARINT, LENGTH_DELIMITED] = [0, 2];

/** Where the field lies that `path` leads to by number. Only what comes before it need be in the value's head. */
function findField(value: TableValue, path: readonly number[], subject: string): Range | undefined {
  const reader = new ByteReader(value.head, subject);
  let end = value.length;
  for (let depth = 0; depth < path.length; ) {
    if (reader.position >= end) return undefined;
    const tag = reader.varint();
    const number = reader.varint();
    if (tag % 8 === VARINT) continue;
    if (tag % 8 !== LENGTH_DELIMITED || reader.position + number > end) return undefined;
    if (tag >>> 3 === path[depth]) {
      end = reader.position + number;
      depth++;
    } else {
      reader.position += number;
    }
  }
  return { offset: reader.position, length: end - reader.position };
}

/** Turns chunks of varints into elements. A varint may continue in the next chunk. */
function varintDecoder(dtype: DType): (chunk: Uint8Array) => Uint8Array {
  const size = dtypeSize(dtype);
  let [low, high, shift] = [0, 0, 0];
  return (chunk) => {
    const output = new Uint8Array(chunk.length * size);
    let end = 0;
    for (let i = 0; i < chunk.length; i++) {
      const bits = chunk[i] & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift === 28) high = bits >>> 4;
      else if (shift > 32 && shift < 64) high |= bits << (shift - 32);
      shift += 7;
      if (chunk[i] >= 0x80) continue;
      for (let byte = 0; byte < size; byte++) output[end++] = (byte < 4 ? low : high) >>> (8 * (byte % 4));
      low = high = shift = 0;
    }
    normalizeBools(output, dtype);
    return output.subarray(0, end);
  };
}

export function v1Reader(path: string, value: TableValue, type: TensorType, subject: string): PieceReader {
  const { dtype } = type;
  const count = elementCount(type.shape);
  const miscounted = (): Error => dataLoss(`${subject} is damaged: a slice does not hold its ${formatType(type)}.`);
  if (count > value.length) throw miscounted();

  if (dtype === 'string') {
    return async (consume) => {
      const { data } = decodeProto('SavedTensorSlices', await withFile(path, (f) => readWhole(f, value)), subject);
      const strings = data && decodeProto('TensorProto', data.data, subject).stringVal;
      if (strings?.length !== count) throw miscounted();
      consume([...strings]);
    };
  }

  const { SavedTensorSlices, SavedSlice, TensorProto } = SCHEMA.messages;
  const field = valueFieldOf(dtype);
  const range = findField(value, [SavedTensorSlices.data[0], SavedSlice.data[0], TensorProto[field][0]], subject);
  const isRaw = ['float32', 'float64'].includes(realDType(dtype)) || field === 'float8Val';
  if (range === undefined || (isRaw && range.length !== byteLength(type))) throw miscounted();
  return (consume) =>
    withFile(path, async (file) => {
      const decode = isRaw ? undefined : varintDecoder(dtype);
      let missing = byteLength(type);
      for await (const chunk of value.chunks(file, range)) {
        const elements = decode?.(chunk) ?? chunk;
        missing -= elements.length;
        if (missing < 0) break;
        consume(elements);
      }
      if (missing !== 0) throw miscounted();
    });
}
