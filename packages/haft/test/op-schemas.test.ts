import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { findOp, opFamilies } from '@haft/ops/internal';
import { expect, test } from 'vitest';

const recorded = new URL('../../../fixtures/op-defs/op-defs.json.gz', import.meta.url);
const definitions = JSON.parse(gunzipSync(readFileSync(recorded)).toString());

/** An attribute as the fixture spells it. JSON has no infinity and no bigint. */
function spelling({ kind, default: fallback }) {
  const plain = (value) => {
    if (Array.isArray(value)) return value.map(plain);
    if (typeof value === 'bigint') return Number(value);
    return Math.abs(value) === Infinity ? String(value).replace('Infinity', 'inf') : value;
  };
  return fallback === undefined ? [kind] : [kind, plain(fallback)];
}

test.each([...opFamilies().values()].flat())('$name has the schema that TensorFlow gives it', (op) => {
  expect(findOp(op.name), 'An op is exported under its own name').toBe(op);
  const expected = definitions[op.name];
  expect(expected, 'TensorFlow has no op of this name').toBeDefined();
  expect(Object.entries(op.inputs)).toEqual(Object.entries(expected.inputs));
  expect(Object.entries(op.outputs)).toEqual(Object.entries(expected.outputs));
  // An attribute of Haft's own does no harm as long as a graph need not set it.
  const isExtra = ([name, spec]) => !(name in expected.attrs) && (name.startsWith('_') || spec.default !== undefined);
  const attrs = Object.entries(op.attrs).filter((entry) => !isExtra(entry));
  expect(Object.fromEntries(attrs.map(([name, spec]) => [name, spelling(spec)]))).toEqual(expected.attrs);
});
