import { join } from 'node:path';
import { saveSavedModel } from 'haft';
import { expect, test, vi } from 'vitest';
import { scratch } from '../../../packages/formats/test/support/files.js';
import { casesOf, opsOfTier } from '../../../packages/haft/test/support/corpus-functions.js';
import { problemsInTensorFlow } from '../support/models.js';
import { TIERS } from '../support/tiers.js';

// As when the corpus was recorded. On newer processors TensorFlow turns to oneDNN kernels, which differ from its own on
// empty batches and NaN, and abort on an empty MaxPoolGrad. The checks of whole models leave it that choice.
vi.stubEnv('TF_ENABLE_ONEDNN_OPTS', '0');

function byPosition(prefix, values) {
  return Object.fromEntries(values.map((value, index) => [`${prefix}_${index}`, value]));
}

/** TensorFlow has to know the groups of a convolution's gradient, the rank of a block, and the count of diagonals. */
const NEEDS_SIZES = /^(Conv[23]D|SpaceToBatch|BatchToSpace|Matrix(Set)?Diag)/;

/** One model for each op, with a signature for each case. Sizes are left free where they can be. */
async function exportOp(op) {
  const cases = casesOf(op);
  const signatures = cases.map(({ fn, args }) => {
    const specs = args.map(({ dtype, shape }) => ({
      dtype,
      shape: NEEDS_SIZES.test(op) ? shape : shape.map(() => null),
    }));
    return { fn: (inputs) => fn(...Object.values(inputs)), inputs: byPosition('input', specs) };
  });
  const path = join(scratch(), 'model');
  await saveSavedModel(path, byPosition('case', signatures));
  const runs = cases.map(({ name, args, expected, rtol, atol }, index) => {
    const tensors = { inputs: byPosition('input', args), expected: byPosition('output', expected) };
    return { name, signature: `case_${index}`, ...tensors, rtol, atol };
  });
  return { name: op, request: { path, loader: 'session', runs } };
}

test.each(TIERS)('TensorFlow runs every conformance case of tier %i, and its gradient', async (tier) => {
  const checks = [];
  for (const op of opsOfTier(tier)) checks.push(await exportOp(op));
  expect(await problemsInTensorFlow(checks)).toEqual([]);
});
