// Numbers to text as C's printf writes them, and back.

import type { DType } from '@haft/core';
import { integerRange, isInteger, isUnsigned } from '@haft/core/internal';
import { toBinary, trimSpace } from './bytes.js';

export interface NumberFormat {
  readonly notation: 'fixed' | 'scientific' | 'shortest';
  /** Negative for the default. */
  readonly precision: number;
  readonly width: number;
  /** One of printf's flags, or nothing. */
  readonly flag: string;
}

const DEFAULT_PRECISION = 6;

/** The digits of `magnitude * 10^power`, rounded exactly and halves to even, which `toFixed` does not do. */
function scaledDigits(magnitude: number, power: number): string {
  let [whole, halvings] = [magnitude, 0n];
  for (; !Number.isInteger(whole); halvings++) whole *= 2;
  const scale = 10n ** BigInt(Math.abs(power));
  const numerator = BigInt(whole) * (power > 0 ? scale : 1n);
  const denominator = (power > 0 ? 1n : scale) << halvings;
  const quotient = numerator / denominator;
  const excess = 2n * (numerator % denominator) - denominator;
  return String(excess > 0n || (excess === 0n && quotient % 2n === 1n) ? quotient + 1n : quotient);
}

function withPoint(digits: string, decimals: number): string {
  const padded = digits.padStart(decimals + 1, '0');
  return `${padded.slice(0, padded.length - decimals)}.${padded.slice(padded.length - decimals)}`;
}

function scientific(magnitude: number, decimals: number): { mantissa: string; exponent: number } {
  // Enough digits that this cannot round up to the next power of ten.
  const exponent = Number(magnitude.toExponential(30).split('e')[1]);
  const digits = scaledDigits(magnitude, decimals - exponent);
  const carry = digits.length > decimals + 1 ? 1 : 0;
  return { mantissa: withPoint(digits.slice(0, decimals + 1), decimals), exponent: exponent + carry };
}

function formatMagnitude(magnitude: number, { notation, precision, flag }: NumberFormat): string {
  const asked = precision < 0 ? DEFAULT_PRECISION : precision;
  const tidy = (text: string): string => {
    let end = text.length;
    while (flag !== '#' && notation === 'shortest' && text[end - 1] === '0') end--;
    return text.slice(0, flag !== '#' && text[end - 1] === '.' ? end - 1 : end);
  };
  const fixed = (decimals: number): string => tidy(withPoint(scaledDigits(magnitude, decimals), decimals));
  if (notation === 'fixed') return fixed(asked);
  const decimals = notation === 'shortest' ? Math.max(asked - 1, 0) : asked;
  const { mantissa, exponent } = scientific(magnitude, decimals);
  if (notation === 'shortest' && exponent >= -4 && exponent <= decimals) return fixed(decimals - exponent);
  return `${tidy(mantissa)}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}

/** Pads to the format's width with spaces. */
export function justify(text: string, { width, flag }: NumberFormat): string {
  return flag === '-' ? text.padEnd(width) : text.padStart(width);
}

function signed(isNegative: boolean, digits: string, format: NumberFormat): string {
  const { flag, width } = format;
  const sign = isNegative ? '-' : flag === '+' || flag === ' ' ? flag : '';
  const takesZeros = flag === '0' && digits !== 'inf' && digits !== 'nan';
  return takesZeros ? sign + digits.padStart(width - sign.length, '0') : justify(sign + digits, format);
}

export function formatInteger(value: number | bigint, format: NumberFormat): string {
  return signed(value < 0, String(value < 0 ? -value : value), format);
}

export function formatFloat(value: number, format: NumberFormat): string {
  const isNegative = value < 0 || Object.is(value, -0);
  if (!Number.isFinite(value)) return signed(isNegative, Number.isNaN(value) ? 'nan' : 'inf', format);
  return signed(isNegative, formatMagnitude(Math.abs(value), format), format);
}

const INTEGER = /^([+-]?)0*([1-9]\d{0,19}|0)$/;
const FLOAT = /^([+-]?)(?:((?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|0x[\da-f]+)|(inf|infinity)|nan)$/i;

/** The number that the bytes spell, between any white space. Undefined if there is none, or `dtype` cannot hold it. */
export function parseNumber(bytes: Uint8Array, dtype: DType): number | bigint | undefined {
  const match = (isInteger(dtype) ? INTEGER : FLOAT).exec(toBinary(trimSpace(bytes)));
  if (match === null) return undefined;
  const [, sign, digits, infinity] = match;
  if (sign === '-' && isUnsigned(dtype)) return undefined;
  if (!isInteger(dtype)) return (sign === '-' ? -1 : 1) * (infinity ? Infinity : Number(digits));
  const value = sign === '-' ? -BigInt(digits) : BigInt(digits);
  const [lowest, highest] = integerRange(dtype);
  return value >= lowest && value <= highest ? value : undefined;
}
