import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { CLIENTS, compile, haftConfig, PACKAGE, runClient, scratchFolder } from './support/programs.js';

const folder = scratchFolder();
const flags = [`-I${CLIENTS}`, ...haftConfig('--cflags', '--libs')];
const program = join(folder, 'process');

beforeAll(() => compile(join(PACKAGE, 'test/programs/process.c'), program, flags), 100_000);

function statusOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/status`, 'utf8');
  } catch {
    return '';
  }
}

/** Runs a scene until it pauses, and finds the host that it has started. */
async function pausedIn(scene) {
  const child = spawn(program, [scene], { stdio: ['pipe', 'pipe', 'inherit'] });
  await once(child.stdout, 'readable');
  const host = Number(readdirSync('/proc').find((pid) => statusOf(pid).includes(`\nPPid:\t${child.pid}\n`)));
  expect(host).toBeGreaterThan(0);
  const finish = async () => {
    child.stdin.end('\n');
    const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    return { output, code };
  };
  return { child, host, finish };
}

test('more threads than there are lanes share a context, handles and a session', async () => {
  expect(await runClient(program, ['threads'])).toBe('wrong: 0\n');
});

test('calls are UNAVAILABLE once the host has died', async () => {
  const { host, finish } = await pausedIn('outlive');
  process.kill(host, 'SIGKILL');
  const lines = ['paused', 'execute: UNAVAILABLE', 'resolve: UNAVAILABLE', 'add a node: UNAVAILABLE'];
  const output = `${lines.join('\n')}\nthe program's own value: float[] 1.0000\n`;
  expect(await finish()).toEqual({ output, code: 0 });
});

test('so is a call that the host dies in', async () => {
  const { host, finish } = await pausedIn('busy');
  process.kill(host, 'SIGKILL');
  expect(await finish()).toEqual({ output: 'paused\nrun: UNAVAILABLE\n', code: 0 });
});

test('the host is gone when the program has exited', async () => {
  const { host, finish } = await pausedIn('pause');
  await finish();
  expect(existsSync(`/proc/${host}`)).toBe(false);
});

test('a busy host ends when the program is killed', async () => {
  const { child, host } = await pausedIn('busy');
  child.kill('SIGKILL');
  await expect.poll(() => /State:\t[^Z]/.test(statusOf(host)), { timeout: 100_000 }).toBe(false);
});

test("a child of fork gets a status, and leaves its parent's runtime alone", async () => {
  expect(await runClient(program, ['fork'])).toBe('in the child: UNAVAILABLE\nin the parent: float[] 2.0000\n');
});

test('the host frees what the program deletes', async () => {
  const { host, finish } = await pausedIn('churn');
  const peakKibibytes = Number(/VmHWM:\s*(\d+)/.exec(statusOf(host))[1]);
  await finish();
  expect(peakKibibytes).toBeLessThan(250 * 1024);
});

test('without Node, a call says what to do', async () => {
  const failure = runClient(program, [], { HAFT_NODE: join(folder, 'no-node') });
  await expect(failure).rejects.toThrow(/UNAVAILABLE.*no-node.*HAFT_NODE/);
});

test('a host of another version than the library names both', async () => {
  const other = join(folder, 'other');
  mkdirSync(join(other, 'dist/host'), { recursive: true });
  const host = JSON.stringify(join(PACKAGE, 'dist/host/main.js'));
  writeFileSync(join(other, 'dist/host/main.js'), `process.argv[2] = Number(process.argv[2]) + 6; import(${host});`);
  const failure = runClient(program, [], { HAFT_C_API_DIR: other, HAFT_NODE: process.execPath });
  await expect(failure).rejects.toThrow(/UNAVAILABLE.*C library has interface version 7, but .* version 1\./);
});

test('wrong indices, types, attributes and null pointers give statuses', async () => {
  const misuse = await compile(join(PACKAGE, 'test/programs/misuse.c'), join(folder, 'misuse'), flags);
  expect(await runClient(misuse)).toBe('still working: float[2] -1.0000 -2.0000\n');
});
