import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createContext, memory, readNpy, readNpz, type Tensor, tensor, writeNpy, writeNpz, zeros } from 'haft';
import { describe, expect, test } from 'vitest';
import { MADE } from './support/checkpoints.js';
import { failure, scratch } from './support/files.js';

const fixture = (name: string) => join(MADE, '../../numpy/made', name);
const cases: { plain: string[]; arrays: [string, unknown][] } = JSON.parse(readFileSync(fixture('cases.json'), 'utf8'));
const expected = new Map(cases.arrays);

async function summary(array: Tensor) {
  const bytes = await array.bytes();
  const hex = (each: Uint8Array) => Buffer.from(each).toString('hex');
  return { dtype: array.dtype, shape: array.shape, hex: Array.isArray(bytes) ? bytes.map(hex) : hex(bytes) };
}

function summaries(arrays: Record<string, Tensor>) {
  return Promise.all(Object.entries(arrays).map(async ([name, array]) => [name, await summary(array)]));
}

function fileOf(bytes: Uint8Array) {
  const path = join(scratch(), 'file');
  writeFileSync(path, bytes);
  return path;
}

function edited(name: string, from: string, to: string) {
  return fileOf(Buffer.from(readFileSync(fixture(name), 'latin1').replace(from, to), 'latin1'));
}

describe('.npy', () => {
  test.each(cases.plain)('reads %s, and writes the same bytes as NumPy', async (name) => {
    const array = await readNpy(fixture(`${name}.npy`));
    expect(await summary(array)).toEqual(expected.get(name));
    const path = join(scratch(), 'new/array.npy');
    await writeNpy(path, array);
    expect(readFileSync(path)).toEqual(readFileSync(fixture(`${name}.npy`)));
  });

  test("reads later versions of the header, and Python 2's", async () => {
    for (const path of [
      fixture('version-2.npy'),
      fixture('version-3.npy'),
      edited('f4.npy', '(2, 3), }', '(2L, 3L)}'),
    ]) {
      expect(await summary(await readNpy(path))).toEqual(expected.get('f4'));
    }
  });

  test.each([
    ['pickle.npy', 'INVALID_ARGUMENT', 'pickled'],
    ['records.npy', 'UNIMPLEMENTED', 'records'],
    ['dates.npy', 'UNIMPLEMENTED', '<M8[s]'],
    ['stored.npz', 'INVALID_ARGUMENT', 'Use readNpz'],
    ['absent.npy', 'NOT_FOUND', 'absent.npy'],
    ['.', 'INVALID_ARGUMENT', 'a folder'],
  ])('refuses %s', (name, code, text) => expect(readNpy(fixture(name))).rejects.toEqual(failure(code, text)));

  test('checks the declared size against the file', async () => {
    const huge = edited('f4.npy', '(2, 3), }           ', '(2, 300000000000), }');
    await expect(readNpy(huge)).rejects.toEqual(failure('DATA_LOSS', 'but holds 24'));
    await expect(readNpy(edited('f4.npy', '(2, 3)', '(2, 2)'))).rejects.toEqual(failure('DATA_LOSS', 'but holds 24'));
  });

  test('refuses to write what NumPy would not read back', async () => {
    const folder = scratch();
    const [half, padded] = [tensor([1], { dtype: 'bfloat16' }), tensor(['a\0'])];
    await expect(writeNpy(join(folder, 'a'), half)).rejects.toEqual(failure('INVALID_ARGUMENT', 'bfloat16'));
    await expect(writeNpz(join(folder, 'b'), { padded })).rejects.toEqual(failure('INVALID_ARGUMENT', 'zero byte'));
    expect(readdirSync(folder)).toEqual([]);
  });
});

describe('.npz', () => {
  test.each([
    ['stored.npz', 'cpu'],
    ['deflated.npz', 'reference'],
    ['zip64.npz', 'cpu'],
  ] as const)('reads %s on the %s device', async (name, device) => {
    expect(await summaries(await readNpz(fixture(name), { context: createContext({ device }) }))).toEqual(cases.arrays);
  });

  test('writes an archive that NumPy has been seen to read', async () => {
    const path = join(scratch(), 'arrays.npz');
    await writeNpz(path, await readNpz(fixture('stored.npz')));
    expect(createHash('sha256').update(readFileSync(path)).digest('hex')).toBe(
      '02bf87be9def9aa64bf315e6f486200a342ebe0346ccebaabeeba123d957ccae',
    );
  });

  test.each([true, false])('keeps an array of several chunks, and none, with compress: %s', async (compress) => {
    const path = join(scratch(), 'arrays.npz');
    const x = tensor(Int32Array.from({ length: 1_200_000 }, (_, i) => Math.imul(i, 2654435761)));
    await writeNpz(path, { x }, { compress });
    expect((await readNpz(path)).x.equal(x).all().item()).toBe(true);
    await writeNpz(path, {}, { compress });
    expect(await readNpz(path)).toEqual({});
  });

  test('refuses zip bombs', async () => {
    const path = join(scratch(), 'zeros.npz');
    await writeNpz(path, { x: zeros([250_000]), y: zeros([250_000]) }, { compress: true });
    await expect(readNpz(path, { maxBytes: 1e6 })).rejects.toEqual(failure('RESOURCE_EXHAUSTED', 'maxBytes: 2000256'));
    // The second member's size, packed size and offset end the directory.
    const withField = (index: number, value: bigint) => {
      const bytes = readFileSync(path);
      bytes.writeBigUInt64LE(value, bytes.lastIndexOf('y.npy') + 9 + 8 * index);
      return fileOf(bytes);
    };
    await expect(readNpz(withField(0, 2n ** 40n))).rejects.toEqual(failure('DATA_LOSS', 'cannot unpack to'));
    await expect(readNpz(withField(2, 0n))).rejects.toEqual(failure('DATA_LOSS', 'overlap'));
  });

  test('finds damage, and frees what it had read', async () => {
    const bytes = readFileSync(fixture('stored.npz'));
    const before = memory().tensors;
    await expect(readNpz(fileOf(bytes.subarray(0, 5000)))).rejects.toEqual(failure('DATA_LOSS', 'cut short'));
    bytes[bytes.lastIndexOf('PK\x03\x04') - 1] ^= 1;
    await expect(readNpz(fileOf(bytes))).rejects.toEqual(failure('DATA_LOSS', 'checksum'));
    expect(memory().tensors).toBeLessThanOrEqual(before);
  });
});
