// Each elementwise primitive as a C++ expression. Operands are names, since an expression may use one twice.

import type { ElementwisePrimitive, Reduction } from '@haft/compiler/internal';
import type { DType } from '@haft/core';
import {
  dtypeSize,
  type IntegerDType,
  integerRange,
  internalError,
  isFloat,
  isHalf,
  isInteger,
  isUnsigned,
} from '@haft/core/internal';

const C_TYPES: Partial<Record<DType, string>> = {
  float32: 'float',
  float64: 'double',
  int8: 'signed char',
  int16: 'short',
  int32: 'int',
  int64: 'long long',
  uint8: 'unsigned char',
  uint16: 'unsigned short',
  uint32: 'unsigned',
  uint64: 'unsigned long long',
  complex128: 'Word16',
};

const WORDS: Readonly<Record<number, DType>> = { 1: 'uint8', 2: 'uint16', 4: 'uint32', 8: 'uint64', 16: 'complex128' };

/** The one dtype in which all elements of this many bytes are moved. */
export function wordOf(bytes: number): DType {
  return WORDS[bytes];
}

/** Bools, half floats and whatever is only moved are unsigned words. */
export function cType(dtype: DType): string {
  return C_TYPES[dtype] ?? cType(wordOf(dtypeSize(dtype)));
}

type Formulas = Partial<Record<ElementwisePrimitive, string>>;

function floatFormulas(dtype: DType, a: string, b: string): Formulas {
  const suffix = dtype === 'float32' ? 'f' : '';
  const call = (name: string, args = a): string => `${name}${suffix}(${args})`;
  const sameName = [
    'floor',
    'ceil',
    'sqrt',
    'rsqrt',
    'exp',
    'expm1',
    'log',
    'log1p',
    'sin',
    'cos',
    'tanh',
    'erf',
    'erfc',
  ];
  // Never above 1, so it cannot overflow.
  const decay = call('exp', `-${call('fabs')}`);
  return {
    ...Object.fromEntries([...sameName, 'lgamma'].map((name) => [name, call(name)])),
    round: call('rint'),
    logistic: `(${a} < 0 ? ${decay} : 1) / (1 + ${decay})`,
    neg: `-${a}`,
    abs: call('fabs'),
    add: `${a} + ${b}`,
    sub: `${a} - ${b}`,
    mul: `${a} * ${b}`,
    div: `${a} / ${b}`,
    rem: call('fmod', `${a}, ${b}`),
    pow: call('pow', `${a}, ${b}`),
    atan2: call('atan2', `${a}, ${b}`),
    max: `${a} > ${b} || ${a} != ${a} ? ${a} : ${b}`,
    min: `${a} < ${b} || ${a} != ${a} ? ${a} : ${b}`,
  };
}

function bitFormulas(a: string, b: string): Formulas {
  return { and: `${a} & ${b}`, or: `${a} | ${b}`, xor: `${a} ^ ${b}` };
}

function boolFormulas(a: string, b: string): Formulas {
  const [any, all] = [`${a} | ${b}`, `${a} & ${b}`];
  return { ...bitFormulas(a, b), not: `!${a}`, add: any, max: any, mul: all, min: all };
}

function integerFormulas(dtype: DType, a: string, b: string): Formulas {
  // Only unsigned arithmetic wraps.
  const unsigned = cType(dtypeSize(dtype) === 8 ? 'uint64' : 'uint32');
  const [ua, ub] = [`(${unsigned})${a}`, `(${unsigned})${b}`];
  const negated = `(${cType(dtype)})(0 - ${ua})`;
  const lastBit = 8 * dtypeSize(dtype) - 1;
  const count = `(${b} > ${lastBit} ? ${lastBit} : ${b} > 0 ? (int)${b} : 0)`;
  const signed = !isUnsigned(dtype);
  return {
    ...bitFormulas(a, b),
    not: `~${a}`,
    neg: negated,
    abs: signed ? `${a} < 0 ? ${negated} : ${a}` : a,
    add: `${ua} + ${ub}`,
    sub: `${ua} - ${ub}`,
    mul: `${ua} * ${ub}`,
    div: `${b} == 0 ? 0 : ${signed ? `${b} == -1 ? ${negated} : ` : ''}${a} / ${b}`,
    rem: `${b} == 0${signed ? ` || ${b} == -1` : ''} ? 0 : ${a} % ${b}`,
    pow: `${signed ? `${b} < 0 ? 0 : ` : ''}power(${ua}, ${ub})`,
    max: `${a} > ${b} ? ${a} : ${b}`,
    min: `${a} < ${b} ? ${a} : ${b}`,
    shiftLeft: `${ua} << ${count}`,
    shiftRight: `${a} >> ${count}`,
  };
}

function formulas(dtype: DType, a: string, b: string): Formulas {
  if (dtype === 'bool') return boolFormulas(a, b);
  return isFloat(dtype) ? floatFormulas(dtype, a, b) : integerFormulas(dtype, a, b);
}

function integerLiteral(dtype: DType, value: bigint): string {
  return `(${cType(dtype)})0x${BigInt.asUintN(64, value).toString(16)}ull`;
}

function saturated(x: string, from: DType, to: IntegerDType): string {
  const [lowest, highest] = integerRange(to);
  // Both bounds are zero or a power of two, so they are exact as floats.
  const bound = (value: bigint): string => `${value}.0${from === 'float32' ? 'f' : ''}`;
  const below = `${x} <= ${bound(lowest)} ? ${integerLiteral(to, lowest)}`;
  const above = `${x} >= ${bound(highest + 1n)} ? ${integerLiteral(to, highest)}`;
  return `${x} != ${x} ? 0 : ${below} : ${above} : (${cType(to)})${x}`;
}

export function cast(x: string, from: DType, to: DType): string {
  if (from === to) return x;
  if (isHalf(from)) return cast(`${from === 'float16' ? 'fromFloat16' : 'fromBfloat16'}(${x})`, 'float32', to);
  if (isHalf(to)) return `${to === 'float16' ? 'toFloat16' : 'toBfloat16'}((float)${x})`;
  if (to === 'bool') return `(${x} != 0)`;
  return `(${cType(to)})(${isFloat(from) && isInteger(to) ? saturated(x, from, to) : x})`;
}

const COMPARISONS: Formulas = { equal: '==', notEqual: '!=', less: '<', lessEqual: '<=' };

/** `dtype` is the result's, and `operandType` the first operand's. */
export function expression(
  primitive: ElementwisePrimitive,
  dtype: DType,
  operands: readonly string[],
  operandType: DType = dtype,
): string {
  const [a, b, c] = operands;
  if (primitive === 'select') return `${a} ? ${b} : ${c}`;
  if (primitive === 'cast') return cast(a, operandType, dtype);
  if (primitive in COMPARISONS) return `${a} ${COMPARISONS[primitive]} ${b}`;
  const formula = formulas(dtype, a, b)[primitive];
  if (formula === undefined) throw internalError(`The primitive ${primitive} is not defined on ${dtype}.`);
  return `(${cType(dtype)})(${formula})`;
}

/** The result of a reduction over nothing. */
export function identity(combine: Reduction, dtype: DType): string {
  if (combine === 'add' || combine === 'mul') return combine === 'add' ? '0' : '1';
  if (dtype === 'bool') return combine === 'max' ? '0' : '1';
  if (isInteger(dtype)) return integerLiteral(dtype, integerRange(dtype)[combine === 'max' ? 0 : 1]);
  return `(${cType(dtype)})__uint_as_float(${combine === 'max' ? '0xff800000u' : '0x7f800000u'})`;
}

/** Whether `a` displaces `b` as the first extreme. NaN beats any number. */
export function beats(combine: 'max' | 'min', dtype: DType, a: string, b: string): string {
  const isBeyond = `${a} ${combine === 'max' ? '>' : '<'} ${b}`;
  return isFloat(dtype) ? `(${isBeyond} || (${a} != ${a} && ${b} == ${b}))` : `(${isBeyond})`;
}
