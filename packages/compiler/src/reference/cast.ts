import type { DType, HostTensor } from '@haft/core';
import {
  decodeNumbers,
  type IntegerDType,
  integerRange,
  isBigInteger,
  isFloat,
  isInteger,
  numberToBfloat16,
  numberToFloat16,
} from '@haft/core/internal';
import type { NodeOf } from '../program.js';
import type { UnaryFunction } from './arithmetic.js';
import { elementsOf, type Scalar } from './kernel.js';

/**
 * A float64 that rounds to the same float32 as `value`. Rounding a wide integer to float64 first could land on a tie,
 * so the bits that do not fit are folded into one sticky bit instead.
 */
function beforeFloat32(value: Scalar): number {
  const nearest = Number(value);
  if (typeof value === 'number' || Number.isSafeInteger(nearest)) return nearest;
  const magnitude = value < 0n ? -value : value;
  const sticky = (magnitude & 0x7ffn) === 0n ? 0n : 1n;
  return Math.sign(nearest) * Number((magnitude >> 11n) | sticky) * 0x800;
}

function saturating(dtype: IntegerDType): UnaryFunction {
  const asElement = isBigInteger(dtype) ? BigInt : Number;
  const [lowest, highest] = integerRange(dtype).map((end) => asElement(end));
  return (x) => {
    if (x <= lowest) return lowest;
    if (x >= highest) return highest;
    return asElement(Number.isNaN(x) ? 0 : Math.trunc(x as number));
  };
}

function converter(from: DType, to: DType): UnaryFunction {
  if (to === 'bool') return (x) => (Number(x) === 0 ? 0 : 1);
  if (isInteger(to)) {
    if (isFloat(from)) return saturating(to);
    if (isBigInteger(to)) return BigInt;
    return isBigInteger(from) ? (x) => Number(BigInt.asIntN(32, x as bigint)) : Number;
  }
  if (to === 'float16') return (x) => numberToFloat16(beforeFloat32(x));
  if (to === 'bfloat16') return (x) => numberToBfloat16(beforeFloat32(x));
  return to === 'float32' ? beforeFloat32 : Number;
}

export function cast(node: NodeOf<'cast'>, [operand]: readonly HostTensor[], result: HostTensor): void {
  const convert = converter(operand.dtype, node.dtype);
  const x = decodeNumbers(operand);
  const out = elementsOf(result);
  for (let i = 0; i < out.length; i++) out[i] = convert(x[i]);
}
