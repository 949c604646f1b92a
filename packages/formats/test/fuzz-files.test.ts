import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { memory, openCheckpoint, readNpy, readNpz, saveCheckpoint, scope, Tensor, tensor, writeNpz } from 'haft';
import { afterEach, expect, test } from 'vitest';
import { unsnappy } from '../src/checkpoint/table/snappy.js';
import { decodeProto, type Proto, parseProto, toHostTensor } from '../src/proto/index.js';
import { copyOf, MADE, summarize } from './support/checkpoints.js';
import { scratch } from './support/files.js';
import { fuzz } from './support/fuzz.js';
import { onlyBlock, readTable, snappyLiteral, tableAround, writeTable } from './support/tables.js';

const NUMPY = join(MADE, '../../numpy/made');

afterEach(() => expect(memory().tensors).toBe(0));

async function readAll(path: string) {
  const checkpoint = await openCheckpoint(path);
  await checkpoint.objectGraph();
  return summarize(checkpoint);
}

const TABLES = [
  ['ckpt-v1-single', 'model.ckpt'],
  ['ckpt-v1-sliced', 'model.ckpt'],
  ['ckpt-v2-sharded', 'model.ckpt.index'],
  ['ckpt-v2-sliced', 'model.ckpt.index'],
];

test.each([...TABLES, ['ckpt-v2-sharded', 'model.ckpt.data-00001-of-00003']])(
  'damage to %s/%s is found, or changes nothing',
  async (fixture, name) => {
    const path = join(copyOf(fixture), name);
    const original = await readAll(path);
    await fuzz([readFileSync(path)], 'model.ckpt', async (bytes) => {
      writeFileSync(path, bytes);
      expect(await readAll(path)).toEqual(original);
    });
  },
);

test.each(TABLES)('blocks of %s/%s, damaged under a right checksum', async (fixture, name) => {
  const path = join(copyOf(fixture), name);
  const block = onlyBlock(path);
  await fuzz([block, snappyLiteral(block)], 'model.ckpt', (bytes, compression) => {
    writeFileSync(path, tableAround(bytes, compression));
    return readAll(path);
  });
});

test.each(TABLES)('messages of %s/%s, damaged under a right checksum', async (fixture, name) => {
  const path = join(copyOf(fixture), name);
  const entries = await readTable(path);
  const values = entries.map(({ value }) => value);
  await fuzz(values, 'model.ckpt', (value, i) => {
    writeTable(path, entries.with(i, { key: entries[i].key, value }));
    return readAll(path);
  });
});

test('object graphs', async () => {
  const key = '_CHECKPOINTABLE_OBJECT_GRAPH';
  const prefix = join(scratch(), 'model');
  using stored = await (await openCheckpoint(join(MADE, 'ckpt-v2-object'))).read(key);
  await fuzz((await stored.bytes()) as Uint8Array[], prefix, async (bytes) => {
    using graph = Tensor.fromBytes([bytes], { dtype: 'string', shape: [] });
    await saveCheckpoint(prefix, { [key]: graph });
    await (await openCheckpoint(prefix)).objectGraph();
  });
});

test('state files', async () => {
  const folder = join(copyOf('ckpt-v2-directory'), 'training');
  await fuzz([readFileSync(join(folder, 'checkpoint'))], folder, (bytes) => {
    writeFileSync(join(folder, 'checkpoint'), bytes);
    return openCheckpoint(folder);
  });
});

test('Snappy', () =>
  fuzz([Buffer.from('140c6162636405040e02001b03000000', 'hex')], 'block', (bytes) => unsnappy(bytes, 'block')));

function readConstants({ node }: Proto<'GraphDef'>) {
  for (const { value } of node.flatMap(({ attr }) => attr)) {
    if (value?.value.case === 'tensor') toHostTensor(value.value.value, 'model');
  }
}

test('graphs in binary', () =>
  fuzz([readFileSync(join(MADE, 'graph-v1-control-flow/model.pb'))], 'model', (bytes) =>
    readConstants(decodeProto('GraphDef', bytes, 'model')),
  ));

test('graphs in text', () =>
  fuzz([readFileSync(join(MADE, 'graph-cnn-text/model.pbtxt'))], 'model', (bytes) =>
    readConstants(parseProto('GraphDef', bytes, 'model')),
  ));

test('.npy files', async () => {
  const path = join(scratch(), 'array.npy');
  const names = ['b1', 'c8', 'text', 'bytes', 'empty', 'version-3'];
  const samples = names.map((name) => readFileSync(join(NUMPY, `${name}.npy`)));
  await fuzz(samples, path, async (bytes) => {
    writeFileSync(path, bytes);
    (await readNpy(path)).dispose();
  });
});

test('.npz files', async () => {
  const path = join(scratch(), 'arrays.npz');
  await scope(() => writeNpz(path, { a: tensor([1, 2]), b: tensor(['x']) }, { compress: true }));
  const samples = [path, join(NUMPY, 'stored.npz'), join(NUMPY, 'zip64.npz')].map((each) => readFileSync(each));
  await fuzz(samples, path, async (bytes) => {
    writeFileSync(path, bytes);
    for (const array of Object.values(await readNpz(path))) array.dispose();
  });
});
