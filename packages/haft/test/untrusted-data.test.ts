// Ops that parse bytes or follow indices meet data from anywhere. Whatever it is, they answer or throw a StatusError.

import fc from 'fast-check';
import { rawOp, StatusError, scope, Tensor } from 'haft';
import { expect, test } from 'vitest';
import { decode, readCases } from '../../../fixtures/conformance/compare.mjs';
import { cpu } from './support/contexts.js';
import { corpusIndex } from './support/corpus.js';

const FAMILIES = ['parsing', 'sparse', 'string', 'text'];
const ops = Object.keys(corpusIndex).filter((op) => FAMILIES.includes(corpusIndex[op].family));
const numRuns = Number(process.env.HAFT_FUZZ_RUNS ?? 150);

/** Changes one byte, or cuts a string or the first axis short. */
function damaged(stored, { position, byte, cuts }) {
  const { dtype, shape, bytes, strings } = decode(stored);
  const data = strings ?? bytes;
  if (cuts && shape[0] > 0 && position % 2 === 0) {
    const rows = position % shape[0];
    return { dtype, shape: shape.with(0, rows), data: data.slice(0, (data.length / shape[0]) * rows) };
  }
  if (data.length === 0 || dtype === 'bool') return { dtype, shape, data };
  // Only the low byte of each word changes, as a size of gigabytes is legal but slow.
  if (!strings) return { dtype, shape, data: bytes.with((position % bytes.length) & ~3, byte) };
  const index = byte % strings.length;
  const place = position % (strings[index].length + 1);
  const changed = cuts ? strings[index].slice(0, place) : strings[index].slice().fill(byte, place, place + 1);
  return { dtype, shape, data: strings.with(index, changed) };
}

test.each(ops)('%s survives damaged inputs', (op) => {
  const cases = readCases(new URL(`../../../fixtures/conformance/ops/${op}.jsonl.gz`, import.meta.url));
  const damage = fc.record({ target: fc.nat(), position: fc.nat(), byte: fc.nat(255), cuts: fc.boolean() });
  const survives = ({ attrs, inputs }, how) =>
    scope(() => {
      const tensors = inputs.map((stored, index) => {
        const { dtype, shape, bytes, strings, data } =
          index === how.target % inputs.length ? damaged(stored, how) : decode(stored);
        return Tensor.fromBytes(data ?? strings ?? bytes, { dtype, shape, context: cpu });
      });
      try {
        rawOp(op, tensors, attrs);
      } catch (error) {
        if (!(error instanceof StatusError)) throw error;
        expect(error.code).not.toBe('INTERNAL');
      }
    });
  fc.assert(fc.property(fc.constantFrom(...cases), damage, survives), { seed: 1, numRuns });
});
