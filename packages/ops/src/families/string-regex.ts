// Matching and replacing by RE2 patterns, given as attributes or as tensors.

import type { HostTensor } from '@haft/core';
import { encodeNumbers } from '@haft/core/internal';
import { attr, defineOp, requireRank } from '../define/index.js';
import { binariesOf, decodeText, mapStrings, stringsOf, textToBinary } from '../host/bytes.js';
import { compileRegex, replacer } from '../host/regex.js';

function textOf(scalar: HostTensor): string {
  return decodeText(stringsOf(scalar)[0]);
}

function fullMatches(input: HostTensor, pattern: string): HostTensor {
  const regex = compileRegex(pattern);
  const matches = stringsOf(input).map((bytes) => Number(regex.testExact(bytes)));
  return encodeNumbers(matches, 'bool', input.shape);
}

export const StaticRegexReplace = defineOp('StaticRegexReplace', {
  inputs: { input: 'string' },
  outputs: { output: 'string' },
  attrs: { pattern: attr.string(), rewrite: attr.string(), replace_global: attr.bool(true) },
  shapes: ({ input }) => [input.shape],
  compute: ({ input }, { pattern, rewrite, replace_global }) => [
    mapStrings(input, replacer(pattern, textToBinary(rewrite), replace_global)),
  ],
  gradient: null,
});

export const RegexReplace = defineOp('RegexReplace', {
  inputs: { input: 'string', pattern: 'string', rewrite: 'string' },
  outputs: { output: 'string' },
  attrs: { replace_global: attr.bool(true) },
  shapes({ input, pattern, rewrite }) {
    requireRank(pattern, 0);
    requireRank(rewrite, 0);
    return [input.shape];
  },
  compute: ({ input, pattern, rewrite }, { replace_global }) => [
    mapStrings(input, replacer(textOf(pattern), binariesOf(rewrite)[0], replace_global)),
  ],
  gradient: null,
});

export const StaticRegexFullMatch = defineOp('StaticRegexFullMatch', {
  inputs: { input: 'string' },
  outputs: { output: 'bool' },
  attrs: { pattern: attr.string() },
  shapes: ({ input }) => [input.shape],
  compute: ({ input }, { pattern }) => [fullMatches(input, pattern)],
  gradient: null,
});

export const RegexFullMatch = defineOp('RegexFullMatch', {
  inputs: { input: 'string', pattern: 'string' },
  outputs: { output: 'bool' },
  attrs: {},
  shapes({ input, pattern }) {
    requireRank(pattern, 0);
    return [input.shape];
  },
  compute: ({ input, pattern }) => [fullMatches(input, textOf(pattern))],
  gradient: null,
});
