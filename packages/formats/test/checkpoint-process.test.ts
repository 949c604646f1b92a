import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, promises, readdirSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { openCheckpoint, saveCheckpoint, scope, tensor, zeros } from 'haft';
import { expect, test, vi } from 'vitest';
import { failure, scratch } from './support/files.js';

const FILES = ['checkpoint', 'model.data-00000-of-00001', 'model.index'];

function program(name: string) {
  return fileURLToPath(new URL(`programs/${name}.mjs`, import.meta.url));
}

function save(folder: string, step: number) {
  using value = tensor(new Float32Array(step).fill(step));
  return saveCheckpoint(join(folder, 'model'), { a: value, b: value });
}

/** The step of the folder's checkpoint, which must be all of one step. */
function stepIn(folder: string) {
  return scope(async () => {
    const checkpoint = await openCheckpoint(folder);
    const [a, b] = [await checkpoint.read('a'), await checkpoint.read('b')];
    expect(b.max().item()).toBe(a.min().item());
    return a.min().item() as number;
  });
}

/** Calls `hook` before each call by which `action` can change a folder. */
async function intercept(hook: (call: string) => void, action: () => Promise<void>) {
  for (const call of ['open', 'rename', 'link', 'copyFile', 'rm'] as const) {
    const original = promises[call] as (...args: unknown[]) => Promise<never>;
    vi.spyOn(promises, call).mockImplementation(async (...args: unknown[]) => {
      hook(call);
      return original(...args);
    });
  }
  syncBuiltinESMExports();
  try {
    await action();
  } finally {
    vi.restoreAllMocks();
    syncBuiltinESMExports();
  }
}

/** Saves `step`, and returns a copy of the folder as it was at each point where the process could have died. */
async function statesOfSave(folder: string, step: number, hasLinks: boolean) {
  const states: string[] = [];
  const copy = (call: string) => {
    states.push(scratch());
    cpSync(folder, states[states.length - 1], { recursive: true });
    if (call === 'link' && !hasLinks) throw new Error('no links here');
  };
  await intercept(copy, () => save(folder, step));
  expect([await stepIn(folder), readdirSync(folder).sort()]).toEqual([step, FILES]);
  return states;
}

test.each([true, false])(
  'a crash at any point, and another in the next save, with hard links: %s',
  async (hasLinks) => {
    const folder = scratch();
    await save(folder, 1);
    const seen = new Set<number>();
    for (const state of await statesOfSave(folder, 2, hasLinks)) {
      const step = await stepIn(state);
      seen.add(step);
      for (const next of await statesOfSave(state, 3, hasLinks)) expect([step, 3]).toContain(await stepIn(next));
    }
    expect([...seen]).toEqual([1, 2]);
  },
);

test('a disk that fills at any point leaves a whole checkpoint and no temporary file', async () => {
  let outcome: unknown;
  for (let allowed = 0; outcome !== 'saved'; allowed++) {
    const folder = scratch();
    await save(folder, 1);
    let calls = 0;
    const fill = (call: string) => {
      if (call !== 'rm' && calls++ >= allowed) throw Object.assign(new Error('no space'), { code: 'ENOSPC' });
    };
    outcome = await intercept(fill, () => save(folder, 2)).then(
      () => 'saved',
      (error) => error,
    );
    if (outcome !== 'saved') expect(outcome).toEqual(failure('RESOURCE_EXHAUSTED', folder));
    expect([1, 2]).toContain(await stepIn(folder));
    expect(readdirSync(folder).filter((name) => name.endsWith('.tmp'))).toEqual([]);
  }
});

test('killing a process that saves leaves the last checkpoint that it finished, or the next', async () => {
  const folder = scratch();
  for (const delay of [0, 2, 5, 9, 14, 23]) {
    const args = [program('save-for-ever'), join(folder, 'model')];
    const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    let printed = '';
    child.stdout.on('data', (text) => {
      printed += text;
    });
    const closed = once(child, 'close');
    await Promise.race([once(child.stdout, 'data'), closed]);
    await setTimeout(delay);
    child.kill('SIGKILL');
    await closed;
    const finished = Number(printed.trim().split('\n').at(-1));
    expect([finished, finished + 1]).toContain(await stepIn(folder));
  }
});

test('reading a tensor takes little more memory than the tensor', async () => {
  const bytes = 2 ** 28;
  const prefix = join(scratch(), 'model');
  await scope(() => saveCheckpoint(prefix, { x: zeros([bytes / 4]) }));
  for (const device of ['cpu', 'reference']) {
    const growth = Number(execFileSync(process.execPath, [program('peak-memory'), prefix, device]));
    expect(growth / bytes).toBeGreaterThan(0.9);
    expect(growth / bytes).toBeLessThan(1.2);
  }
});
