// Each row of docs/limits.md is tried in a process with little memory, or else compared with its constant.

import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { runInNewContext } from 'node:vm';
import { jit } from 'haft';
import { beforeAll, expect, test, vi } from 'vitest';
import { writeTable } from '../../formats/test/support/tables.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const DATA_KIBIBYTES = 2 ** 20;
const HEAP_MEBIBYTES = 128;

/** Limits that cause no failure, or that take more than the process may have to reach. */
const CONSTANTS = {
  'Points of one FFT': ['backend-cpu/native/kernels/fft.cc', 'kMaxLength'],
  'Slices of one tensor': ['formats/src/checkpoint/slices.ts', 'MAX_SLICES'],
  'Bytes of the constants': ['formats/src/export/limits.ts', 'MOST_CONSTANT_BYTES'],
  'Iterations of a loop': ['backend-mlir/src/lowering/loops.ts', 'MOST_UNROLLED'],
  'Bytes of one call': ['c-api/native/channel/protocol.h', 'kMaxLaneSize'],
  'Ops queued': ['backend-tfrt/src/queue.ts', 'maxLength'],
  'Bytes queued': ['backend-tfrt/src/queue.ts', 'maxBytes'],
  'Traces of one': ['tensor/src/transforms/jit.ts', 'MOST_TRACES'],
  'Compiled shapes': ['backend-graph/src/executor/segment.ts', 'PLANS_PER_SEGMENT'],
  'Compiled eager ops': ['backend-eager/src/op-cache.ts', 'OPS_PER_CONTEXT'],
  'Sets of feeds': ['formats/src/graph/session.ts', 'MOST_FUNCTIONS'],
  'Compiled regular': ['ops/src/host/regex.ts', 'MOST_CACHED'],
  'Threads of': ['backend-cpu/native/runtime/compute_thread.cc', 'kMaxTeamSize'],
};

const rows = Array.from(
  readFileSync(join(ROOT, 'docs/limits.md'), 'utf8').matchAll(/^\| (?!What|---)(.*) \| (.*) \| `?(.*?)`? \|$/gm),
  ([, name, text, code]) => {
    const [, digits, power = 1, unit] = /^([\d,]*\d)(?:\^(\d+))?( [MG]iB)?/.exec(text);
    const limit = Number(digits.replaceAll(',', '')) ** power * ({ ' MiB': 2 ** 20, ' GiB': 2 ** 30 }[unit] ?? 1);
    const constant = Object.entries(CONSTANTS).find(([start]) => name.startsWith(start))?.[1];
    return { name, limit, code, constant };
  },
);
const tried = rows.filter(({ constant }) => constant === undefined);
let outcomes: Record<string, { at: string[]; past: string[] }>;

beforeAll(async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'haft-limits-'));
  const keys = Array.from({ length: 80_000 }, (_, index) => Buffer.from(String(100_000 + index)));
  writeTable(
    join(cwd, 'many-entries.index'),
    keys.map((key) => ({ key, value: new Uint8Array(0) })),
  );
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

test.each(rows.filter(({ constant }) => constant))('$name: the source says $limit', ({ limit, constant }) => {
  const [file, identifier] = constant;
  const source = readFileSync(join(ROOT, 'packages', file), 'utf8').replace(/\w+\{1\} << /g, '2 ** ');
  const [, expression] = new RegExp(`\\b${identifier} = ([\\d_* -]+)`).exec(source);
  expect(runInNewContext(expression)).toBe(limit);
});

test('a jitted function drops the trace that was used least recently', () => {
  using _warning = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const { limit } = rows.find(({ name }) => name.startsWith('Traces of one'));
  using f = jit((key: number) => key);
  for (let key = 0; key < limit; key++) f(key);
  for (const key of [0, limit, 0]) f(key);
  expect(f.traceCount).toBe(limit + 1);
  f(1);
  expect(f.traceCount).toBe(limit + 2);
});
