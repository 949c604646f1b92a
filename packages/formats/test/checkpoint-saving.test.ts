import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeProto } from '@haft/formats/internal';
import {
  jit,
  loadCheckpoint,
  memory,
  openCheckpoint,
  saveCheckpoint,
  scope,
  type Tensor,
  tensor,
  variable,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { settled } from '../../haft/test/support/settle.js';
import { copyOf, MADE } from './support/checkpoints.js';
import { failure, scratch } from './support/files.js';
import { readTable } from './support/tables.js';

async function valueAt(path: string, key: string) {
  using value = await (await openCheckpoint(path)).read(key);
  return await value.toArray();
}

describe('saveCheckpoint', () => {
  test.each(['ckpt-v2-object', 'ckpt-v2-rare-dtypes', 'ckpt-v2-many-keys'])(
    'writes the same bytes as TensorFlow for %s',
    async (name) => {
      const [original, copy] = [join(MADE, name, 'model.ckpt'), join(scratch(), 'new/folder/model')];
      const inDataOrder = (await readTable(`${original}.index`))
        .slice(1)
        .map(({ key, value }) => ({
          key: Buffer.from(key).toString(),
          ...decodeProto('BundleEntryProto', value, name),
        }))
        .sort((a, b) => Number(a.offset - b.offset || a.size - b.size));
      const checkpoint = await openCheckpoint(original);
      await scope(async () => {
        const tensors = new Map<string, Tensor>();
        for (const { key } of inDataOrder) tensors.set(key, await checkpoint.read(key));
        await saveCheckpoint(copy, tensors);
      });
      for (const suffix of ['.index', '.data-00000-of-00001']) {
        expect(readFileSync(copy + suffix).equals(readFileSync(original + suffix)), suffix).toBe(true);
      }
    },
  );

  test('saves the values at the call, in the order of the calls, and holds nothing afterwards', async () => {
    const folder = scratch();
    const before = await settled(memory);
    const [w, x] = [variable(new Float32Array(1000).fill(1)), tensor([7])];
    const saves = [saveCheckpoint(join(folder, 'a'), { w, x })];
    x.dispose();
    for (let step = 0; step < 3; step++) saves.push(saveCheckpoint(join(folder, 'b'), { w: w.assignAdd(w) }));
    w.dispose();
    await Promise.all(saves);
    expect(await valueAt(join(folder, 'a'), 'w')).toEqual(Array(1000).fill(1));
    expect(await valueAt(join(folder, 'a'), 'x')).toEqual([7]);
    expect(await valueAt(folder, 'w')).toEqual(Array(1000).fill(8));
    expect(memory()).toEqual(before);
  });

  test("adds to TensorFlow's state file, and replaces a damaged one", async () => {
    const folder = join(copyOf('ckpt-v2-directory'), 'training');
    const state = join(folder, 'checkpoint');
    await saveCheckpoint(join(folder, 'ckpt-100'), {});
    const text = readFileSync(state, 'utf8');
    expect(text.match(/ckpt-\d+/g)).toEqual(['ckpt-100', 'ckpt-9', 'ckpt-20', 'ckpt-100']);
    expect(text.match(/all_model_checkpoint_timestamps/g)).toHaveLength(3);
    writeFileSync(state, '{{{');
    await saveCheckpoint(join(folder, 'ü "x"'), { x: tensor(1) });
    expect(await valueAt(folder, 'x')).toBe(1);
  });

  test('removes the shards of the checkpoint that it replaces', async () => {
    const folder = copyOf('ckpt-v2-sharded');
    await saveCheckpoint(join(folder, 'model.ckpt'), { x: tensor(1) });
    const names = ['case.json', 'checkpoint', 'model.ckpt.data-00000-of-00001', 'model.ckpt.index'];
    expect(readdirSync(folder).sort()).toEqual(names);
  });

  test('refuses what it cannot save, and writes nothing', async () => {
    const folder = scratch();
    const prefix = join(folder, 'model');
    const [x, disposed] = [tensor(1), tensor(2)];
    disposed.dispose();
    await expect(saveCheckpoint(`${folder}/`, { x })).rejects.toEqual(failure('INVALID_ARGUMENT', 'is a folder'));
    await expect(saveCheckpoint(prefix, [x] as never)).rejects.toEqual(failure('INVALID_ARGUMENT', 'or a Map'));
    await expect(saveCheckpoint(prefix, { '': x })).rejects.toEqual(failure('INVALID_ARGUMENT', 'cannot be a name'));
    await expect(saveCheckpoint(prefix, { n: 1 as never })).rejects.toEqual(failure('INVALID_ARGUMENT', "'n'"));
    await expect(saveCheckpoint(prefix, { x, disposed })).rejects.toEqual(failure('FAILED_PRECONDITION', 'disposed'));
    let traced: Promise<void> | undefined;
    jit((y: Tensor) => {
      traced = saveCheckpoint(prefix, { y });
      return y;
    })(x);
    await expect(traced).rejects.toEqual(failure('FAILED_PRECONDITION', 'outside jit'));
    expect(readdirSync(folder)).toEqual([]);
  });
});

describe('loadCheckpoint', () => {
  async function saved() {
    const prefix = join(scratch(), 'model');
    await saveCheckpoint(prefix, { a: tensor([1, 2]), b: tensor([3, 4]), c: tensor('text') });
    return prefix;
  }

  test('assigns by name', async () => {
    const [a, c] = [variable([0, 0]), variable('')];
    await loadCheckpoint(await saved(), { c, a });
    expect([await a.toArray(), c.item()]).toEqual([[1, 2], 'text']);
  });

  test('lists everything that does not fit', async () => {
    const variables = { a: variable([0, 0]), b: variable([0]), c: variable(0), d: variable(0) };
    const error = await loadCheckpoint(await saved(), variables).catch((each) => each);
    expect(error.message.split('\n').slice(1, -1)).toEqual([
      "  'b' is float32[2] in the checkpoint, but the variable is float32[1]",
      "  'c' is string[] in the checkpoint, but the variable is float32[]",
      "  'd' is missing",
    ]);
    expect(await variables.a.toArray()).toEqual([0, 0]);
  });

  test('changes nothing if a later tensor is damaged', async () => {
    const data = `${await saved()}.data-00000-of-00001`;
    writeFileSync(data, readFileSync(data).fill(1, 8, 12));
    const [a, b] = [variable([0, 0]), variable([0, 0])];
    await expect(loadCheckpoint(data, { a, b })).rejects.toEqual(failure('DATA_LOSS', "'b'"));
    expect(await a.toArray()).toEqual([0, 0]);
  });
});
