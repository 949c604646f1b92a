// A damaged loop may rightly run for ever, so these fixtures have none.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { loadGraphDef, loadSavedModel, scope } from 'haft';
import { test } from 'vitest';
import { decodeProto, encodeProto } from '../src/proto/index.js';
import { copyOf, readFixture } from './support/checkpoints.js';
import { expectStatusAtWorst, fuzz, SETTINGS } from './support/fuzz.js';
import { readValues } from './support/models.js';

/** A copy of a fixture, and a function that loads and runs it after replacing one of its files. */
async function prepare(name: string) {
  const { kind, path, runs } = readFixture(name);
  const folder = copyOf(name);
  const model = join(folder, path);
  const [{ signature, inputs, outputs }] = runs;
  const [isGraph, feeds] = [kind === 'graph_def', await readValues(folder, inputs)];
  const runWith = async (file: string, bytes: Uint8Array) => {
    writeFileSync(file, bytes);
    using loaded = await (isGraph ? loadGraphDef : loadSavedModel)(model);
    scope(() => void loaded.runSync(feeds, isGraph ? Object.keys(outputs) : { signature }));
  };
  return { model, file: isGraph ? model : join(model, 'saved_model.pb'), runWith };
}

const SAVED_MODELS = ['module-stateful', 'module-reloaded', 'tf1-references'];

test.each(['graph-function-library', 'graph-cnn-text', ...SAVED_MODELS])('damaged bytes of %s', async (name) => {
  const { model, file, runWith } = await prepare(name);
  await fuzz([readFileSync(file)], model, (bytes) => runWith(file, bytes));
});

test('a damaged vocabulary', async () => {
  const { model, runWith } = await prepare('module-reloaded');
  const file = join(model, 'assets', readdirSync(join(model, 'assets'))[0]);
  await fuzz([readFileSync(file)], model, (bytes) => runWith(file, bytes));
});

/** Each leaves the file well formed, which damage to its bytes seldom does. */
const MIX_UPS = [
  (node, other) => Object.assign(node, { op: other.op }),
  (node, other) => Object.assign(node, { op: other.op, attr: other.attr }),
  (node, other) => Object.assign(node, { attr: other.attr }),
  (node, other) => Object.assign(node, { input: other.input }),
  (node, other) => Object.assign(node, { input: [other.name, ...node.input.slice(1)] }),
  (node, other) => Object.assign(node, { input: [...node.input, other.name] }),
  (node) => Object.assign(node, { input: node.input.toReversed() }),
  (node) => Object.assign(node, { input: node.input.slice(0, -1) }),
  (node) => Object.assign(node, { attr: node.attr.slice(0, -1) }),
];

test.each(SAVED_MODELS)('mixed-up nodes of %s', async (name) => {
  const { model, file, runWith } = await prepare(name);
  const original = readFileSync(file);
  const index = fc.noBias(fc.nat());
  const edits = fc.array(fc.tuple(fc.constantFrom(...MIX_UPS), index, index), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(edits, async (chosen) => {
    const proto = decodeProto('SavedModel', original, file);
    const { node, library } = proto.metaGraphs[0].graphDef;
    const nodes = [...node, ...(library?.function ?? []).flatMap(({ nodeDef }) => nodeDef)];
    for (const [mixUp, first, second] of chosen) mixUp(nodes[first % nodes.length], nodes[second % nodes.length]);
    await expectStatusAtWorst(model, () => runWith(file, encodeProto('SavedModel', proto)));
  });
  await fc.assert(property, SETTINGS);
});
