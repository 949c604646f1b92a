import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CheckpointReader, dataTypeOf, encodeProto } from '@haft/formats/internal';
import { memory, openCheckpoint } from 'haft';
import { describe, expect, test } from 'vitest';
import { settled } from '../../haft/test/support/settle.js';
import { crc32c } from '../src/checkpoint/crc32c.js';
import { sliceKey } from '../src/checkpoint/slice-key.js';
import { unsnappy } from '../src/checkpoint/table/snappy.js';
import { copyOf, MADE, readFixture, summarize } from './support/checkpoints.js';
import { failure, scratch } from './support/files.js';
import { checksum, onlyBlock, shapeOf, snappyLiteral, tableAround, writeBundle, writeTable } from './support/tables.js';

describe('finding a checkpoint', () => {
  test.each([
    ['ckpt-v2-sharded', 'model.ckpt.index'],
    ['ckpt-v2-sharded', 'model.ckpt.data-00001-of-00003'],
    ['ckpt-v2-sharded', 'model.ckpt.meta'],
    ['ckpt-v2-sharded', '.'],
    ['ckpt-v1-sharded', 'model.ckpt'],
    ['ckpt-v1-sharded', 'model.ckpt-00002-of-00003'],
    ['ckpt-v1-sharded', 'model.ckpt-*'],
    ['ckpt-v2-directory', 'training/checkpoint'],
  ])('%s by %s', async (name, path) => {
    const { folder, tensors } = readFixture(name);
    expect(await summarize(await openCheckpoint(join(folder, path)))).toEqual(tensors);
  });

  test("by a SavedModel's folder, as a URL", async () => {
    const { path, version } = await openCheckpoint(pathToFileURL(join(MADE, 'keras-mlp/model')));
    expect([path, version]).toEqual([join(MADE, 'keras-mlp/model/variables/variables'), 2]);
  });

  test.each(['"/home/someone/run/ckpt-9"', '"C:\\\\run\\\\ckpt-9"', "'./ckpt-9' # edited\r\n"])(
    'by a state file that says %s',
    async (named) => {
      const folder = join(copyOf('ckpt-v2-directory'), 'training');
      writeFileSync(join(folder, 'checkpoint'), `\ufeffmodel_checkpoint_path: ${named}`);
      expect((await openCheckpoint(folder)).path).toBe(join(folder, 'ckpt-9'));
    },
  );

  test('a state file leads nowhere outside its folder', async () => {
    const root = copyOf('ckpt-v2-directory');
    mkdirSync(join(root, 'other'));
    for (const named of ['../training/ckpt-9', join(root, 'training/ckpt-9')]) {
      writeFileSync(join(root, 'other/checkpoint'), `model_checkpoint_path: ${JSON.stringify(named)}`);
      await expect(openCheckpoint(join(root, 'other'))).rejects.toEqual(failure('NOT_FOUND', 'not in its folder'));
    }
  });

  test('says what is wrong with a path', async () => {
    const folder = join(copyOf('ckpt-v2-directory'), 'training');
    rmSync(join(folder, 'checkpoint'));
    await expect(openCheckpoint(folder)).rejects.toEqual(failure('NOT_FOUND', 'ckpt-100, ckpt-20, ckpt-9'));
    await expect(openCheckpoint(join(folder, 'none'))).rejects.toEqual(failure('NOT_FOUND', 'none.index'));
    await expect(openCheckpoint(join(folder, '../case.json'))).rejects.toEqual(failure('DATA_LOSS', 'case.json'));
    await expect(openCheckpoint(7 as never)).rejects.toEqual(failure('INVALID_ARGUMENT', 'expected a path'));
  });

  test('a missing V1 shard is named', async () => {
    const folder = copyOf('ckpt-v1-sharded');
    rmSync(join(folder, 'model.ckpt-00001-of-00003'));
    await expect(openCheckpoint(join(folder, 'model.ckpt'))).rejects.toEqual(failure('NOT_FOUND', '00001-of-00003'));
  });
});

describe('reading', () => {
  test('needs only the data file of the tensor that is read', async () => {
    const folder = copyOf('ckpt-v2-sharded');
    rmSync(join(folder, 'model.ckpt.data-00000-of-00003'));
    const checkpoint = await openCheckpoint(folder);
    expect((await checkpoint.read('layer1/kernel')).shape).toEqual([4, 4]);
    await expect(checkpoint.read('layer0/kernel')).rejects.toEqual(failure('NOT_FOUND', 'data-00000-of-00003'));
    await expect(checkpoint.read('layer1')).rejects.toEqual(failure('NOT_FOUND', "'layer1/kernel'"));
  });

  test('damaged data is DATA_LOSS, and leaves no memory or file behind', async () => {
    const openFiles = () => (existsSync('/dev/fd') ? readdirSync('/dev/fd').length : 0);
    const data = join(copyOf('ckpt-v2-sliced'), 'model.ckpt.data-00000-of-00001');
    const checkpoint = await openCheckpoint(data);
    const before = [await settled(memory), openFiles()];
    writeFileSync(data, readFileSync(data).reverse());
    await expect(checkpoint.read('by_rows')).rejects.toEqual(failure('DATA_LOSS', 'checksum'));
    truncateSync(data, 10);
    await expect(checkpoint.read('by_rows')).rejects.toEqual(failure('DATA_LOSS', `${data} is cut short`));
    expect([memory(), openFiles()]).toEqual(before);
  });

  test.each(['ckpt-v1-sliced', 'ckpt-v2-sliced'])('a slice of %s that crosses the stored ones', async (name) => {
    const reader = await CheckpointReader.open(join(MADE, name, 'model.ckpt'));
    const { data: whole } = await reader.readHost('by_columns');
    const part = await reader.readHost('by_columns', '4 7 1,2:2,4');
    expect(part.shape).toEqual([2, 4]);
    expect([...part.data]).toEqual([9, 10, 11, 12, 16, 17, 18, 19].map((i) => whole[i]));
    expect([...(await reader.readHost('by_columns', '4 7 3,1:-')).data]).toEqual([...whole].slice(21));
    for (const slice of ['4 8 -:-', '4 7 3,2:-', '4 7 -', '4 7 x:-']) {
      await expect(reader.readHost('by_columns', slice)).rejects.toEqual(failure('INVALID_ARGUMENT', slice));
    }
  });

  test('the object graph leads from attributes to keys', async () => {
    const root = await (await openCheckpoint(join(MADE, 'ckpt-v2-object'))).objectGraph();
    const weight = root?.children.get('weight');
    expect(weight?.keys).toEqual(new Map([['VARIABLE_VALUE', 'weight/.ATTRIBUTES/VARIABLE_VALUE']]));
    const slots = root?.children.get('slotted')?.slots.map(({ name, variable }) => [name, variable === weight]);
    expect(slots?.sort()).toEqual([
      ['m', true],
      ['v', true],
    ]);
    expect(await (await openCheckpoint(join(MADE, 'ckpt-v2-sliced'))).objectGraph()).toBeUndefined();
  });

  test('Snappy blocks', async () => {
    const { folder, tensors } = readFixture('ckpt-v1-single');
    const path = join(scratch(), 'packed');
    writeFileSync(path, tableAround(snappyLiteral(onlyBlock(join(folder, 'model.ckpt'))), 1));
    expect(await summarize(await openCheckpoint(path))).toEqual(tensors);
    // "abcd", then copies with offsets of one, two and four bytes: 5 from 4 back, 4 from 2 back, 7 from 3 back.
    const unpacked = unsnappy(Buffer.from('140c6162636405040e02001b03000000', 'hex'), 'block');
    expect(Buffer.from(unpacked).toString()).toBe('abcdabcdadadaadaadaa');
  });

  test('CRC-32C gives the values of RFC 3720, in one piece or two', () => {
    const ascending = Uint8Array.from({ length: 32 }, (_, i) => i);
    expect([crc32c(new Uint8Array(32)), crc32c(ascending)]).toEqual([0x8a9136aa, 0x46dd794e]);
    expect(crc32c(ascending.subarray(3), crc32c(ascending.subarray(0, 3)))).toBe(0x46dd794e);
  });

  test('V1 tensors of several chunks, with varints that span two', async () => {
    const path = join(scratch(), 'large');
    const int64Val = Array.from({ length: 500_000 }, (_, i) => BigInt(-i) * 1_000_003n);
    const slice = { extent: [{}] };
    const meta = { name: 'x', type: dataTypeOf('int64'), shape: shapeOf(int64Val.length), slice: [slice] };
    const data = { name: 'x', slice, data: encodeProto('TensorProto', { int64Val }) };
    writeTable(path, [
      { key: Buffer.alloc(0), value: encodeProto('SavedTensorSlices', { meta: { tensor: [meta] } }) },
      { key: Buffer.from('007800010101807f', 'hex'), value: encodeProto('SavedTensorSlices', { data }) },
    ]);
    const checkpoint = await openCheckpoint(path);
    const read = await (await checkpoint.read('x')).bytes();
    expect(Buffer.from(BigInt64Array.from(int64Val).buffer).equals(read as Uint8Array)).toBe(true);
    const file = readFileSync(path);
    file[4_500_000] ^= 1;
    writeFileSync(path, file);
    await expect(checkpoint.read('x')).rejects.toEqual(failure('DATA_LOSS', 'checksum'));
  });
});

describe('unusual indexes', () => {
  const data = Uint8Array.of(1, 2, 3, 4);
  const entry = { dtype: dataTypeOf('uint16'), shape: shapeOf(2), size: 4n, crc32c: checksum(data) };

  async function read(entries: Parameters<typeof writeBundle>[1], header = {}) {
    const prefix = join(scratch(), 'model');
    writeBundle(prefix, entries, data, header);
    return (await (await openCheckpoint(prefix)).read('__proto__')).toArray();
  }

  test('either byte order', async () => {
    expect(await read([['__proto__', entry]])).toEqual([0x0201, 0x0403]);
    expect(await read([['__proto__', entry]], { endianness: 1 })).toEqual([0x0102, 0x0304]);
  });

  test.each([
    [{ shape: shapeOf(2 ** 40) }, 'DATA_LOSS', 'uint16[1099511627776]'],
    [{ shape: shapeOf(2 ** 40), size: 2n ** 41n }, 'DATA_LOSS', 'it has 4 bytes'],
    [{ dtype: dataTypeOf('string'), shape: shapeOf(2 ** 24) }, 'DATA_LOSS', 'string[16777216]'],
    [{ offset: -1n }, 'DATA_LOSS', 'offset -1'],
    [{ shardId: 1 }, 'DATA_LOSS', 'shard 1 of 1'],
    [{ shape: shapeOf(-1) }, 'INVALID_ARGUMENT', '[?]'],
    [{ dtype: dataTypeOf('variant') }, 'UNIMPLEMENTED', 'variant'],
    [{ dtype: 29 }, 'UNIMPLEMENTED', 'DT_INT4'],
  ])('an entry with %o', async (change, code, text) => {
    await expect(read([['__proto__', { ...entry, ...change }]])).rejects.toEqual(failure(code, text));
  });

  test.each([
    [[0n], 'hold 2 of 4'],
    [[0n, 1n], 'overlap'],
    [[0n, 3n], 'outside'],
    [[0n, 2n], 'should have 8'],
  ])('slices that start at %o and share their bytes', async (starts, text) => {
    const slices = starts.map((start) => ({ extent: [{ start, hasLength: { case: 'length', value: 2n } as const }] }));
    const parts = slices.map((slice): [Buffer, typeof entry] => [sliceKey('__proto__', slice), entry]);
    const whole = { dtype: entry.dtype, shape: shapeOf(4), slices };
    await expect(read([['__proto__', whole], ...parts])).rejects.toEqual(failure('DATA_LOSS', text));
  });
});
