// Writes a new generation of fixtures/compatibility: `node packages/haft/test/support/write-fixtures.mjs NUMBER`.

import { mkdirSync, readdirSync, renameSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as haft from 'haft';
import { fitLine, line, NUMBERS, OPTIMIZERS, writeEvents } from './compatibility.mjs';

const { tensor, variable } = haft;
const folder = fileURLToPath(new URL(`../../../../fixtures/compatibility/${process.argv[2]}`, import.meta.url));
// This fails if the folder exists.
mkdirSync(folder);
process.chdir(folder);

const numbers = Object.fromEntries(
  Object.entries(NUMBERS).map(([dtype, values]) => [dtype, tensor(values, { dtype })]),
);
const text = tensor(['oak', '', 'été']);
const { bfloat16, ...inNumPy } = numbers;
await haft.saveCheckpoint('checkpoint/values', { ...numbers, text });
await haft.writeSafetensors('values.safetensors', numbers, { metadata: { note: 'été' } });
await haft.writeNpy('float32.npy', numbers.float32);
await haft.writeNpz('stored.npz', { ...inNumPy, text });
await haft.writeNpz('deflated.npz', { ...inNumPy, text }, { compress: true });

const w = variable(tensor([1, -2, 3, 4], { shape: [2, 2] }), { name: 'w' });
const total = variable(tensor(10), { name: 'total' });
const table = new haft.LookupTable(['oak', 'ash'], [1, 2], { defaultValue: -1 });
const inputs = { x: { dtype: 'float32', shape: [null, 2] } };
const layer = ({ x }) => ({ y: x.matmul(w).add(0.5).relu() });
const doubleUntil100 = (start) =>
  haft.whileLoop(
    (value) => value.less(100),
    (value) => value.mul(2),
    start,
  );
await haft.saveSavedModel('model', {
  serving_default: { fn: layer, inputs },
  add: { fn: ({ x }) => ({ y: total.assignAdd(x.sum()) }), inputs },
  loop: { fn: ({ x }) => ({ y: doubleUntil100(x.sum()) }), inputs },
  lookup: { fn: ({ x }) => ({ y: table.lookup(x) }), inputs: { x: { dtype: 'string', shape: [null] } } },
});
await haft.saveGraphDef('frozen.pb', layer, inputs);
await haft.saveGraphDef('frozen.pbtxt', layer, inputs);

await line().saveWeights('weights.safetensors');
for (const [name, create] of Object.entries(OPTIMIZERS)) {
  const [model, optimizer] = [line(), create()];
  await fitLine(model, { optimizer, epochs: 1, checkpoint: `${name}-epoch.safetensors` });
  await optimizer.saveState(`${name}-state.safetensors`, model);
}

const optimizer = OPTIMIZERS.adam();
const signal = Object.defineProperty(new AbortController().signal, 'aborted', { get: () => optimizer.steps >= 3 });
await fitLine(line(), { optimizer, epochs: 3, signal, checkpoint: 'adam-stopped.safetensors' }).catch((error) => {
  if (error.code !== 'CANCELLED') throw error;
});

await writeEvents('events');
// The name holds that of the machine.
renameSync(`events/${readdirSync('events')[0]}`, 'events/events.out.tfevents');
