import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { inspectSafetensors, memory, readSafetensors, scope, Tensor, tensor, writeSafetensors } from 'haft';
import { afterEach, expect, test } from 'vitest';
import { failure, scratch } from './support/files.js';
import { fuzz, SETTINGS } from './support/fuzz.js';

afterEach(() => expect(memory().tensors).toBe(0));

function bytesOf(header, hex = '') {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeUInt32LE(json.length);
  return Buffer.concat([length, json, Buffer.from(hex, 'hex')]);
}

function fileOf(bytes) {
  const path = join(scratch(), 'model.safetensors');
  writeFileSync(path, bytes);
  return path;
}

const entry = (dtype, shape, ...data_offsets) => ({ dtype, shape, data_offsets });

/** Out of order, unaligned and unpadded, which the format allows. */
const SAMPLE = bytesOf(
  {
    half: entry('BF16', [1, 2], 3, 7),
    flags: entry('BOOL', [3], 0, 3),
    __metadata__: { format: 'pt' },
    none: entry('F32', [0, 4], 3, 3),
    count: entry('I64', [], 7, 15),
  },
  '000107' + '803f20c0' + 'feffffffffffffff',
);

test('a file laid out by the specification is read', () =>
  scope(async () => {
    const path = fileOf(SAMPLE);
    const read = Object.entries(await readSafetensors(path)).map(([name, x]) => [
      name,
      x.dtype,
      x.shape,
      [...x.dataSync()],
    ]);
    expect(read).toEqual([
      ['half', 'bfloat16', [1, 2], [1, -2.5]],
      ['flags', 'bool', [3], [0, 1, 1]],
      ['none', 'float32', [0, 4], []],
      ['count', 'int64', [], [-2n]],
    ]);
    const { entries, metadata } = await inspectSafetensors(path);
    expect([entries.get('half'), metadata]).toEqual([{ dtype: 'bfloat16', shape: [1, 2] }, { format: 'pt' }]);
  }));

test('a file is written with every tensor aligned', async () => {
  const path = join(scratch(), 'new', 'model.safetensors');
  await scope(() => writeSafetensors(path, { a: tensor([9], { dtype: 'uint8' }), b: tensor([1]) }));
  const header = JSON.stringify({ b: entry('F32', [1], 0, 4), a: entry('U8', [1], 4, 5) });
  expect(readFileSync(path)).toEqual(bytesOf(header.padEnd(112), '0000803f09'));
});

test('any names, bits and metadata come back as they were', async () => {
  const path = join(scratch(), 'model.safetensors');
  const name = fc.oneof(fc.constantFrom('__proto__', '1', 'a.b'), fc.string({ unit: 'grapheme', minLength: 1 }));
  const stored = fc.record({
    type: fc.constantFrom(['uint8', 8], ['float16', 4], ['float32', 2], ['uint64', 1], ['complex64', 1]),
    bytes: fc.uint8Array({ minLength: 8, maxLength: 8 }),
  });
  const property = fc.asyncProperty(
    fc.array(fc.tuple(name, stored)),
    fc.dictionary(name, fc.string()),
    (pairs, metadata) =>
      scope(async () => {
        const make = ({ type: [dtype, size], bytes }) => Tensor.fromBytes(bytes, { dtype, shape: [size] });
        await writeSafetensors(path, new Map(pairs.map(([key, each]) => [key, make(each)])), { metadata });
        const read = await readSafetensors(path);
        expect(Object.keys(read)).toHaveLength(new Map(pairs).size);
        for (const [key, { type, bytes }] of new Map(pairs)) {
          expect([read[key].dtype, [...(await read[key].bytes())]]).toEqual([type[0], [...bytes]]);
        }
        expect(Object.entries((await inspectSafetensors(path)).metadata)).toEqual(Object.entries(metadata));
      }),
  );
  await fc.assert(property, { ...SETTINGS, numRuns: 25 });
});

test.each([
  ['INVALID_ARGUMENT', 'it is empty', Buffer.alloc(0)],
  ['INVALID_ARGUMENT', 'git lfs pull', Buffer.from('version https://git-lfs.github.com/spec/v1\n')],
  ['INVALID_ARGUMENT', 'torch.save', Buffer.from('PK\x03\x04\0\0\x08\x08 and more')],
  ['INVALID_ARGUMENT', 'sharded model', Buffer.from('{\n  "weight_map": {}\n}')],
  ['DATA_LOSS', 'cut short', SAMPLE.subarray(0, -1)],
  ['DATA_LOSS', 'cut short', SAMPLE.subarray(0, 20)],
  ['DATA_LOSS', 'too long', Buffer.concat([SAMPLE, Buffer.alloc(1)])],
  ['DATA_LOSS', 'not a JSON object', bytesOf('[1]')],
  ['DATA_LOSS', 'lacks a valid', bytesOf({ a: entry('U8', [-1], 0, 1) }, '00')],
  ['DATA_LOSS', 'but holds 1', bytesOf({ a: entry('F32', [2 ** 40, 2 ** 40], 0, 1) }, '00')],
  ['DATA_LOSS', 'overlaps', bytesOf({ a: entry('U8', [1], 0, 1), b: entry('U8', [1], 0, 1) }, '00')],
  ['DATA_LOSS', 'object of strings', bytesOf({ __metadata__: { epoch: 1 } })],
  ['UNIMPLEMENTED', 'the dtype F4', bytesOf({ a: entry('F4', [2], 0, 1) }, '00')],
])('%s: %s', async (code, text, bytes) => {
  await expect(readSafetensors(fileOf(bytes))).rejects.toEqual(failure(code, text));
});

test('what the format cannot hold is refused, and the earlier file stays', () =>
  scope(async () => {
    const path = fileOf(SAMPLE);
    const refuses = (text, ...args) =>
      expect(writeSafetensors(path, ...args)).rejects.toEqual(failure('INVALID_ARGUMENT', text));
    await refuses("'a' is string", { a: tensor('text') });
    await refuses('reserves the name', { __metadata__: tensor(1) });
    await refuses('object of strings', {}, { metadata: { epoch: 1 } });
    expect(readFileSync(path)).toEqual(SAMPLE);
  }));

test('damaged files', async () => {
  const path = fileOf(SAMPLE);
  await fuzz([SAMPLE], path, async (bytes) => {
    writeFileSync(path, bytes);
    for (const each of Object.values(await readSafetensors(path))) each.dispose();
  });
});
