// The conformance corpus, whose expected values TensorFlow recorded, as functions to export.

import { readCases } from '../../../../fixtures/conformance/compare.mjs';
import { corpusIndex, programOf } from './corpus.js';

export function opsOfTier(tier: number): string[] {
  return Object.keys(corpusIndex).filter((op) => corpusIndex[op].tier === tier);
}

/** `fn` takes tensors like `args`, the inputs and then the cotangents, and gives a tensor for each of `expected`. */
function flatten(recorded) {
  const { name, inputs, outputs, grad, rtol, atol } = recorded;
  const cotangents = grad?.cotangents ?? [];
  const wanted = [...outputs, ...(grad?.inputs ?? [])];
  const fn = (...args) => {
    const given = args.slice(inputs.length);
    const seeds = cotangents.map((cotangent) => cotangent && given.shift());
    const results = programOf(recorded, undefined)(args.slice(0, inputs.length), seeds);
    return [...results.outputs, ...results.gradients].filter((_, index) => wanted[index]);
  };
  return { name, fn, args: [...inputs, ...cotangents.filter(Boolean)], expected: wanted.filter(Boolean), rtol, atol };
}

/** The cases that have results to compare. */
export function casesOf(op: string) {
  const cases = readCases(new URL(`../../../../fixtures/conformance/ops/${op}.jsonl.gz`, import.meta.url));
  return cases
    .filter(({ error }) => !error)
    .map(flatten)
    .filter(({ expected }) => expected.length > 0);
}
