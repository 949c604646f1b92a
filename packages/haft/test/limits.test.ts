// Each row of docs/limits.md that names a failure is tried in a process with little memory.

import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { runInNewContext } from 'node:vm';
import { dataTypeOf } from '@haft/formats/internal';
import { beforeAll, expect, test } from 'vitest';
import { sliceKey } from '../../formats/src/checkpoint/slice-key.js';
import { checksum, shapeOf, writeBundle, writeTable } from '../../formats/test/support/tables.js';
import { limitOf, rows } from './support/limits.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const DATA_KIBIBYTES = 2 ** 20;
const HEAP_MEBIBYTES = 128;

// The C library's tests try its limit.
const tried = rows.filter(({ name, code }) => /^[A-Z_]+$/.test(code) && !name.endsWith('C API'));
let outcomes: Record<string, { at: string[]; past: string[] }>;

/** A vector named `x`, with a slice for each element. */
function writeSliced(folder: string, count: number) {
  const data = new Uint8Array(count);
  const slices = Array.from(data, (_, start) => ({
    extent: [{ start: BigInt(start), hasLength: { case: 'length', value: 1n } as const }],
  }));
  const part = { dtype: dataTypeOf('uint8'), shape: shapeOf(1), size: 1n, crc32c: checksum(data.subarray(0, 1)) };
  const parts = slices.map((slice, offset) => [sliceKey('x', slice), { ...part, offset: BigInt(offset) }]);
  const whole = ['x', { dtype: part.dtype, shape: shapeOf(count), slices }];
  writeBundle(join(folder, `sliced-${count}`), [whole, ...parts], data);
}

beforeAll(async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'haft-limits-'));
  const keys = Array.from({ length: 80_000 }, (_, index) => Buffer.from(String(100_000 + index)));
  writeTable(
    join(cwd, 'many-entries.index'),
    keys.map((key) => ({ key, value: new Uint8Array(0) })),
  );
  for (const extra of [0, 1]) writeSliced(cwd, limitOf('Slices of one') + extra);
  const limits = JSON.stringify(Object.fromEntries(tried.map(({ name, limit }) => [name, limit])));
  const program = join(ROOT, 'packages/haft/test/programs/limits.mjs');
  const node = [process.execPath, `--max-old-space-size=${HEAP_MEBIBYTES}`, program, limits];
  const capped = ['-c', `ulimit -d ${DATA_KIBIBYTES} && exec "$@"`, 'sh', ...node];
  try {
    // The cap counts the stack of each thread.
    const env = { ...process.env, HAFT_NUM_THREADS: '2', VIPS_CONCURRENCY: '1' };
    const { stdout } = await promisify(execFile)('sh', capped, { cwd, env, timeout: 200_000 });
    outcomes = JSON.parse(stdout);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}, 300_000);

test.each(tried)('$name: past $limit is $code', ({ name, code }) => {
  const { at, past } = outcomes[name];
  expect(past.length).toBeGreaterThan(0);
  for (const outcome of at) expect(outcome).toBe('OK');
  for (const outcome of past) {
    expect(outcome).toMatch(new RegExp(`^${code}: `));
    // The small heap must not hide another limit.
    expect(outcome.includes('JavaScript heap'), outcome).toBe(name.startsWith('Heap'));
  }
});

// Reaching these takes gigabytes, so going past them does not show where the edge is.
test.each([
  ['Points of one FFT', 'backend-cpu/native/kernels/fft.cc', 'kMaxLength'],
  ['Bytes of the constants', 'formats/src/export/limits.ts', 'MOST_CONSTANT_BYTES'],
  ['Bytes of one call', 'c-api/native/channel/protocol.h', 'kMaxLaneSize'],
])('%s: the source has the same limit', (row, file, identifier) => {
  const source = readFileSync(join(ROOT, 'packages', file), 'utf8').replace(/\w+\{1\} << /g, '2 ** ');
  const [, expression] = new RegExp(`\\b${identifier} = ([\\d_* -]+)`).exec(source);
  expect(runInNewContext(expression)).toBe(limitOf(row));
});
