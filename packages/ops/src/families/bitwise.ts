// The bits of integers, and of anything else by way of `Bitcast`.

import type { BinaryPrimitive } from '@haft/compiler/internal';
import { dtypeSize } from '@haft/core/internal';
import { attr, binaryOp, DATA, defineOp, INTEGERS, invalidArgument, type OpDef, unaryOp } from '../define/index.js';

function bitwise(name: string, primitive: BinaryPrimitive): OpDef {
  return binaryOp(name, { dtypes: INTEGERS, lower: (p, x, y) => p.binary(primitive, x, y), gradient: null });
}

export const BitwiseAnd = bitwise('BitwiseAnd', 'and');
export const BitwiseOr = bitwise('BitwiseOr', 'or');
export const BitwiseXor = bitwise('BitwiseXor', 'xor');
export const LeftShift = bitwise('LeftShift', 'shiftLeft');
export const RightShift = bitwise('RightShift', 'shiftRight');

export const Invert = unaryOp('Invert', { dtypes: INTEGERS, lower: (p, x) => p.not(x), gradient: null });

export const PopulationCount = unaryOp('PopulationCount', {
  dtypes: INTEGERS,
  result: 'uint8',
  lower(p, x) {
    // Each round adds neighbouring fields, of one bit, then two, then four.
    const perByte = [0x55, 0x33, 0x0f].reduce(
      (fields, mask, round) => p.add(p.and(fields, mask), p.and(p.binary('shiftRight', fields, 2 ** round), mask)),
      p.bitcast(x, 'uint8', [...x.shape, dtypeSize(x.dtype)]),
    );
    return p.sum(perByte, [x.shape.length]);
  },
  gradient: null,
});

const PLAIN_BITS = DATA.filter((dtype) => dtype !== 'string' && dtype !== 'bool');

/** A narrower type adds a last axis, and a wider one consumes it. */
export const Bitcast = defineOp('Bitcast', {
  inputs: { input: 'T' },
  outputs: { output: 'type' },
  attrs: { T: attr.type(PLAIN_BITS), type: attr.type(PLAIN_BITS) },
  shapes({ input: { shape } }, { T, type }) {
    const [from, to] = [dtypeSize(T), dtypeSize(type)];
    if (from >= to) return [from === to ? shape : [...shape, from / to]];
    if (shape.length === 0 || (shape.at(-1) ?? to / from) !== to / from) {
      throw invalidArgument(`one ${type} is ${to / from} of ${T}, so the last axis must have that size.`);
    }
    return [shape.slice(0, -1)];
  },
  keepsHalves: true,
  lower: (p, { input }, { type }, [shape]) => [p.bitcast(input, type, shape)],
});
