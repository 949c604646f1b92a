// Identities that hold for every operand, NaN, infinities and signed zeros included. So x * 0 and x + 0.0 stay.
// The one liberty is a cube, which rounds twice as a product but is many times faster than a power.

import type { DType } from '@haft/core';
import { dtypeSize, isFloat, isInteger, isUnsigned } from '@haft/core/internal';
import type { Node } from '../program.js';
import type { Rewriter } from './rewrite.js';
import { uniformValue } from './uniform.js';

const SIGNIFICAND_BITS: Readonly<Partial<Record<DType, number>>> = {
  bfloat16: 8,
  float16: 11,
  float32: 24,
  float64: 53,
};

/** Whether every value of `from` is also a value of `to`. */
function isLossless(from: DType, to: DType): boolean {
  if (from === 'bool') return true;
  const isWider = dtypeSize(to) > dtypeSize(from);
  if (isFloat(from)) return isFloat(to) && isWider;
  if (isInteger(to)) return isWider && (isUnsigned(from) || !isUnsigned(to));
  return 8 * dtypeSize(from) <= (SIGNIFICAND_BITS[to] ?? 0);
}

function simplifyCast(node: Node, rewriter: Rewriter): Node | undefined {
  const [middle] = node.operands;
  if (middle.dtype === node.dtype) return middle;
  if (middle.primitive !== 'cast') return undefined;
  const [source] = middle.operands;
  if (!isLossless(source.dtype, middle.dtype)) return undefined;
  if (source.dtype === node.dtype) return source;
  // By way of a float, an integer saturates where it would otherwise wrap.
  if (isInteger(source.dtype) && isFloat(middle.dtype) && isInteger(node.dtype)) return undefined;
  return rewriter.emit('cast', {}, [source], node);
}

function simplifyPower(node: Node, rewriter: Rewriter): Node | undefined {
  const [base, exponent] = node.operands;
  const power = uniformValue(exponent);
  if (power === 1) return base;
  if (power !== 2 && power !== 3) return undefined;
  const square = rewriter.emit('mul', {}, [base, base], node);
  return power === 2 ? square : rewriter.emit('mul', {}, [square, base], node);
}

function isUniformly(node: Node, value: number): boolean {
  return Object.is(uniformValue(node), value);
}

/** The operand of a commutative node whose partner is `identity`. */
function besideIdentity({ operands: [a, b] }: Node, identity: number): Node | undefined {
  if (isUniformly(b, identity)) return a;
  return isUniformly(a, identity) ? b : undefined;
}

export function simplifyArithmetic(node: Node, rewriter: Rewriter): Node | undefined {
  const [first, second, third] = node.operands;
  switch (node.primitive) {
    case 'add':
      return besideIdentity(node, isFloat(node.dtype) ? -0 : 0);
    case 'sub':
      return isUniformly(second, 0) ? first : undefined;
    case 'mul':
      return besideIdentity(node, 1);
    case 'div':
      return isUniformly(second, 1) ? first : undefined;
    case 'pow':
      return simplifyPower(node, rewriter);
    case 'neg':
    case 'not':
      return first.primitive === node.primitive ? first.operands[0] : undefined;
    case 'select':
      if (second === third || isUniformly(first, 1)) return second;
      return isUniformly(first, 0) ? third : undefined;
    case 'cast':
      return simplifyCast(node, rewriter);
    default:
      return undefined;
  }
}
