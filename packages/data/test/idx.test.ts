import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { readIdx } from 'haft';
import { afterAll, describe, expect, test } from 'vitest';

describe('readIdx', () => {
  const folder = mkdtempSync(join(tmpdir(), 'haft-idx-'));
  afterAll(() => rmSync(folder, { recursive: true }));

  function read(bytes) {
    writeFileSync(join(folder, 'file'), bytes);
    return readIdx(join(folder, 'file'));
  }

  const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
  const matrix = hex('00000802 00000002 00000002 01 02 03 ff');

  test.each([
    [
      'uint8',
      matrix,
      [
        [1, 2],
        [3, 255],
      ],
    ],
    [
      'uint8',
      gzipSync(matrix),
      [
        [1, 2],
        [3, 255],
      ],
    ],
    ['int8', hex('00000901 00000001 ff'), [-1]],
    ['int16', hex('00000b01 00000002 0102 fffe'), [258, -2]],
    ['int32', hex('00000c00 01020304'), 0x01020304],
    ['float32', hex('00000d01 00000001 3fc00000'), [1.5]],
    ['float64', hex('00000e02 00000001 00000001 c004000000000000'), [[-2.5]]],
    ['uint8', hex('00000801 00000000'), []],
  ])('reads %s (case %#)', async (dtype, bytes, expected) => {
    const x = await read(bytes);
    expect([x.dtype, await x.toArray()]).toEqual([dtype, expected]);
  });

  test.each([
    ['an empty file', hex(''), 'INVALID_ARGUMENT'],
    ['a web page', Buffer.from('<html>'), 'INVALID_ARGUMENT'],
    ['a cut header', matrix.subarray(0, 9), 'DATA_LOSS'],
    ['cut data', matrix.subarray(0, -1), 'DATA_LOSS'],
    ['extra data', Buffer.concat([matrix, hex('00')]), 'DATA_LOSS'],
    ['a huge declared size', hex('00000803 ffffffff ffffffff ffffffff 00'), 'DATA_LOSS'],
    ['a cut download', gzipSync(matrix).subarray(0, 15), 'DATA_LOSS'],
  ])('refuses %s, and names the file', async (_, bytes, code) => {
    await expect(read(bytes)).rejects.toMatchObject({ code, message: expect.stringContaining(folder) });
  });

  test('a missing file is NOT_FOUND', async () => {
    await expect(readIdx(join(folder, 'absent'))).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });
});
