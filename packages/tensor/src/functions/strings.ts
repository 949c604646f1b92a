// Text. A string in a tensor is bytes, which these functions take to be UTF-8 wherever characters matter.

import { invalidArgument } from '@haft/core/internal';
import { apply, dispatch } from '../execution/dispatch.js';
import { integers, operand, operands, type TensorLike } from '../execution/operands.js';
import { requireOptions } from '../support/checks.js';
import type { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';

type Text = TensorLike<'string'>;

/** The options of `join`. */
export interface JoinOptions {
  /** The default is nothing. */
  readonly separator?: string;
}

/** Joins tensors of one shape, element by element. A scalar joins every element. */
export function join(parts: readonly Text[], options: JoinOptions = {}): Tensor<'string'> {
  requireOptions(options, 'join');
  const { separator } = options;
  return apply('StringJoin', operands(parts, 'StringJoin'), { separator });
}

/** The options of `reduceJoin`. */
export interface ReduceJoinOptions extends JoinOptions {
  /** The default is the last. */
  readonly axis?: number;
  readonly keepDims?: boolean;
}

/** Joins the strings along an axis. */
export function reduceJoin(x: Text, options: ReduceJoinOptions = {}): Tensor<'string'> {
  requireOptions(options, 'reduceJoin');
  const { axis = -1, separator, keepDims } = options;
  const inputs = [operand(x, 'ReduceJoin', 'string'), integers(axis, 'ReduceJoin')];
  return apply('ReduceJoin', inputs, { separator, keep_dims: keepDims });
}

/** Lower case, in every script. */
export function lower(x: Text): Tensor<'string'> {
  return apply('StringLower', [operand(x, 'StringLower', 'string')], { encoding: 'utf-8' });
}

/** Upper case, in every script. */
export function upper(x: Text): Tensor<'string'> {
  return apply('StringUpper', [operand(x, 'StringUpper', 'string')], { encoding: 'utf-8' });
}

/** Removes ASCII white space from both ends. */
export function strip(x: Text): Tensor<'string'> {
  return apply('StringStrip', [operand(x, 'StringStrip', 'string')]);
}

/** What `length` and `substr` count. */
export interface UnitOptions {
  /** What is counted. The default is characters, which are Unicode code points. */
  readonly unit?: 'character' | 'byte';
}

function unitAttr({ unit = 'character' }: UnitOptions, op: string): { unit: string } {
  if (unit === 'character' || unit === 'byte') return { unit: unit === 'byte' ? 'BYTE' : 'UTF8_CHAR' };
  throw invalidArgument(`${op}: unit must be 'character' or 'byte', not ${describe(unit)}.`);
}

/** The length of each string. */
export function length(x: Text, options: UnitOptions = {}): Tensor<'int32'> {
  requireOptions(options, 'length');
  return apply('StringLength', [operand(x, 'StringLength', 'string')], unitAttr(options, 'StringLength'));
}

/** At most `count` characters from `start`, which counts from the end if it is negative, and must lie in the string. */
export function substr(x: Text, start: TensorLike, count: TensorLike, options: UnitOptions = {}): Tensor<'string'> {
  requireOptions(options, 'substr');
  const first = integers(start, 'Substr');
  const inputs = [operand(x, 'Substr', 'string'), first, operand(count, 'Substr', first.dtype)];
  return apply('Substr', inputs, unitAttr(options, 'Substr'));
}

/** The options of `split`. */
export interface SplitOptions {
  /** The default is any run of white space. */
  readonly separator?: string;
  /** After this many cuts, the rest of a string is one token. */
  readonly maxSplit?: number;
}

/** A sparse matrix with a row of tokens for each string. */
export interface Tokens {
  /** `[tokens, 2]`: which string each token is from, and its place among that string's tokens. */
  readonly indices: Tensor<'int64'>;
  readonly values: Tensor<'string'>;
  /** The number of strings, and the most tokens that one has. */
  readonly shape: Tensor<'int64'>;
}

/** Splits each string of a vector. Only a separator that is given can leave empty tokens. */
export function split(x: Text, options: SplitOptions = {}): Tokens {
  requireOptions(options, 'split');
  const { separator = '', maxSplit } = options;
  const inputs = [x, separator].map((input) => operand(input, 'StringSplitV2', 'string'));
  const [indices, values, shape] = dispatch('StringSplitV2', inputs, { maxsplit: maxSplit });
  return { indices, values, shape } as Tokens;
}

/** The options of `regexReplace`. */
export interface ReplaceOptions {
  /** Whether to replace every match, or only the first. The default is true. */
  readonly all?: boolean;
}

/** Replaces matches of an RE2 pattern, in linear time. In `rewrite`, `\1` is the first group and `\0` the match. */
export function regexReplace(
  x: Text,
  pattern: string,
  rewrite: string,
  options: ReplaceOptions = {},
): Tensor<'string'> {
  requireOptions(options, 'regexReplace');
  const attrs = { pattern, rewrite, replace_global: options.all };
  return apply('StaticRegexReplace', [operand(x, 'StaticRegexReplace', 'string')], attrs);
}

/** Whether the whole of each string matches an RE2 pattern. */
export function regexFullMatch(x: Text, pattern: string): Tensor<'bool'> {
  return apply('StaticRegexFullMatch', [operand(x, 'StaticRegexFullMatch', 'string')], { pattern });
}

/** Parses each string, as float32 by default. A string that is not such a number throws. */
export function toNumber<D extends 'float32' | 'float64' | 'int32' | 'int64' | 'uint32' | 'uint64' = 'float32'>(
  x: Text,
  options: { readonly dtype?: D } = {},
): Tensor<D> {
  requireOptions(options, 'toNumber');
  return apply('StringToNumber', [operand(x, 'StringToNumber', 'string')], { out_type: options.dtype });
}

/** How `asString` writes numbers. */
export interface AsStringOptions {
  /** Digits after the point, for floats. The default is 6. */
  readonly precision?: number;
  readonly scientific?: boolean;
  /** Shorter results are padded on the left, with spaces or as `fill` says. */
  readonly width?: number;
  readonly fill?: ' ' | '0';
}

/** Writes each number or bool as text. */
export function asString(x: TensorLike, options: AsStringOptions = {}): Tensor<'string'> {
  requireOptions(options, 'asString');
  const { precision, scientific, width, fill } = options;
  // To printf, a space asks for room for a sign, which padding alone does not need.
  return apply('AsString', [operand(x, 'AsString')], { precision, scientific, width, fill: fill === ' ' ? '' : fill });
}

/** A bucket in [0, count) for each string, by FarmHash: the same as TensorFlow's `to_hash_bucket_fast` gives. */
export function toHashBucket(x: Text, count: number | bigint): Tensor<'int64'> {
  return apply('StringToHashBucketFast', [operand(x, 'StringToHashBucketFast', 'string')], { num_buckets: count });
}
