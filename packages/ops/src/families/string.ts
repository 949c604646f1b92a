// Joining, cutting and measuring strings, which are bytes and need not be UTF-8.

import type { Dims, HostTensor, Shape } from '@haft/core';
import { denseStrides, elementCount, encodeNumbers, numbersOf } from '@haft/core/internal';
import {
  allInts,
  attr,
  broadcastDims,
  defineOp,
  freeDims,
  invalidArgument,
  mergeDims,
  normalizeAxes,
  type OpDef,
  range,
} from '../define/index.js';
import {
  binariesOf,
  binaryTensor,
  decodeText,
  encodeText,
  isTrailByte,
  mapStrings,
  quote,
  stringsOf,
  textToBinary,
  trimSpace,
} from '../host/bytes.js';
import { broadcastOffsets, checkListable, offsetsOf } from '../host/elements.js';

const UNIT = attr.oneOf(['BYTE', 'UTF8_CHAR'], 'BYTE');

/** The inputs have one shape, but for those that are scalars. */
export const StringJoin = defineOp('StringJoin', {
  inputs: { inputs: { type: 'string', count: 'N' } },
  outputs: { output: 'string' },
  attrs: { N: attr.count(0), separator: attr.string('') },
  shapes({ inputs }) {
    const shapes = inputs.map((input) => input.shape).filter((shape) => shape.length > 0);
    return [shapes.reduce<Dims>((merged, shape) => mergeDims(merged, shape), shapes[0] ?? [])];
  },
  compute({ inputs }, { separator }) {
    const shape = inputs.find((input) => input.shape.length > 0)?.shape ?? [];
    const [columns, glue] = [inputs.map(binariesOf), textToBinary(separator)];
    const joined = range(elementCount(shape)).map((i) => columns.map((column) => column[i % column.length]).join(glue));
    return [binaryTensor(joined, shape)];
  },
  gradient: null,
});

function reducedShape<S extends Dims>(shape: S, axes: readonly number[], keepDims: boolean): S[number][] {
  return shape.flatMap((size, axis) => (!axes.includes(axis) ? [size] : keepDims ? [1] : []));
}

/** The axis that is listed first is joined first. */
export const ReduceJoin = defineOp('ReduceJoin', {
  inputs: { inputs: 'string', reduction_indices: 'int32' },
  outputs: { output: 'string' },
  attrs: { keep_dims: attr.bool(false), separator: attr.string('') },
  shapes({ inputs: { shape }, reduction_indices }, { keep_dims }) {
    const axes = allInts(reduction_indices);
    if (axes === undefined) return [keep_dims ? freeDims(shape.length) : null];
    return [reducedShape(shape, normalizeAxes(axes, shape.length), keep_dims)];
  },
  compute({ inputs, reduction_indices }, { keep_dims, separator }) {
    const { shape } = inputs;
    const axes = normalizeAxes(numbersOf(reduction_indices), shape.length);
    const strides = denseStrides(shape);
    const along = (picked: readonly number[]): number[] =>
      offsetsOf(
        picked.map((axis) => shape[axis]),
        picked.map((axis) => strides[axis]),
      );
    const starts = along(range(shape.length).filter((axis) => !axes.includes(axis)));
    const [members, strings, glue] = [along(axes.toReversed()), binariesOf(inputs), textToBinary(separator)];
    const joined = starts.map((start) => members.map((offset) => strings[start + offset]).join(glue));
    return [binaryTensor(joined, reducedShape(shape, axes, keep_dims))];
  },
  gradient: null,
});

function caseOp(name: string, firstLetter: 'a' | 'A', changeText: (text: string) => string): OpDef {
  const first = firstLetter.charCodeAt(0);
  const changeByte = (byte: number): number => (byte >= first && byte < first + 26 ? byte ^ 0x20 : byte);
  return defineOp(name, {
    inputs: { input: 'string' },
    outputs: { output: 'string' },
    attrs: { encoding: attr.oneOf(['', 'utf-8'], '') },
    shapes: ({ input }) => [input.shape],
    compute: ({ input }, { encoding }) => [
      mapStrings(input, (bytes) => (encoding ? encodeText(changeText(decodeText(bytes))) : bytes.map(changeByte))),
    ],
    gradient: null,
  });
}

export const StringLower = caseOp('StringLower', 'A', (text) => text.toLowerCase());
export const StringUpper = caseOp('StringUpper', 'a', (text) => text.toUpperCase());

export const StringStrip = defineOp('StringStrip', {
  inputs: { input: 'string' },
  outputs: { output: 'string' },
  attrs: {},
  shapes: ({ input }) => [input.shape],
  compute: ({ input }) => [mapStrings(input, trimSpace)],
  gradient: null,
});

export const StringLength = defineOp('StringLength', {
  inputs: { input: 'string' },
  outputs: { output: 'int32' },
  attrs: { unit: UNIT },
  shapes: ({ input }) => [input.shape],
  compute({ input }, { unit }) {
    const lengths = stringsOf(input).map((bytes) =>
      unit === 'BYTE' ? bytes.length : bytes.reduce((count, byte) => count + (isTrailByte(byte) ? 0 : 1), 0),
    );
    return [encodeNumbers(lengths, 'int32', input.shape)];
  },
  gradient: null,
});

function substring(bytes: Uint8Array, position: number, length: number, unit: 'BYTE' | 'UTF8_CHAR'): Uint8Array {
  const starts = unit === 'BYTE' ? undefined : range(bytes.length).filter((i) => i === 0 || !isTrailByte(bytes[i]));
  const size = (starts ?? bytes).length;
  if (Math.abs(position) > size) throw invalidArgument(`pos ${position} is out of range for ${quote(bytes)}.`);
  const start = position < 0 ? position + size : position;
  if (starts === undefined) return bytes.subarray(start, length < 0 ? size : start + length);
  const offsetOf = (character: number): number => starts[character] ?? bytes.length;
  return bytes.subarray(offsetOf(start), offsetOf(start + Math.max(length, 0)));
}

/** As in TensorFlow, a negative length takes the rest of the bytes, but no characters. */
export const Substr = defineOp('Substr', {
  inputs: { input: 'string', pos: 'T', len: 'T' },
  outputs: { output: 'string' },
  attrs: { T: attr.index(), unit: UNIT },
  shapes: ({ input, pos, len }) => [
    broadcastDims(input.shape, mergeDims(pos.shape, len.shape, 'the shapes of pos and len')),
  ],
  compute({ input, pos, len }, { unit }): HostTensor[] {
    const shape = broadcastDims(input.shape, pos.shape) as Shape;
    checkListable(elementCount(shape), 'strings');
    const [strings, positions, lengths] = [stringsOf(input), numbersOf(pos), numbersOf(len)];
    const cuts = broadcastOffsets(pos.shape, shape);
    const data = broadcastOffsets(input.shape, shape).map((source, index) =>
      substring(strings[source], positions[cuts[index]], lengths[cuts[index]], unit),
    );
    return [{ dtype: 'string', shape, data }];
  },
  gradient: null,
});
