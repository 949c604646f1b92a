import { expect, test } from 'vitest';
import { numericOps, translatedCases } from '../../../packages/backend-mlir/test/support/corpus.js';
import { problemsInXla } from '../support/modules.js';
import { TIERS } from '../support/tiers.js';

test.each(TIERS)('XLA runs every numeric conformance case of tier %i, and its gradient', async (tier) => {
  const checks = numericOps(tier)
    .flatMap(translatedCases)
    .map(({ name, module, passed, expected, rtol, atol }) => {
      return { name, request: { module, runs: [passed] }, expected: [expected], rtol, atol };
    });
  expect(await problemsInXla(checks)).toEqual([]);
});
