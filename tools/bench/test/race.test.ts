import { Failure } from '@haft/scripts/failure';
import { afterEach, expect, test, vi } from 'vitest';
import { setUpPeers } from '../src/peers/index.js';
import { race } from '../src/race.js';
import type { Runtime } from '../src/runtime.js';

const OPTIONS = { rounds: 2, seconds: 0.01 };

/** A worker whose time is the moment of its turn. */
const CLOCK = `
  const reply = (line) => fs.writeSync(3, line + '\\n');
  console.log('noise from a library');
  reply('a clock');
  readline.createInterface(process.stdin).on('line', () => reply(process.hrtime.bigint()));
`;
const BROKEN = `console.error('out of order'); process.exit(7);`;

function runtime(name: string, script: string, program = process.execPath): Runtime {
  return { name, forms: () => [{ name: 'plain', program, args: ['-e', script] }] };
}

afterEach(() => {
  vi.restoreAllMocks();
});

test('runtimes take turns', async () => {
  const { haft, peers } = await race('mlp', runtime('Haft', CLOCK), [runtime('Peer', CLOCK)], OPTIONS);
  const turns = [haft.rounds[0], peers[0].rounds[0], haft.rounds[1], peers[0].rounds[1]];
  expect(turns).toEqual(turns.toSorted((a, b) => a - b));
  expect(haft.description).toBe('a clock');
});

test('a long round is cut into turns, and its time is their median', async () => {
  const counter = CLOCK.replace('process.hrtime.bigint()', '(globalThis.turn = (globalThis.turn ?? 0) + 1)');
  const { haft } = await race('mlp', runtime('Haft', counter), [], { rounds: 2, seconds: 2 });
  expect(haft.rounds).toEqual([3, 8]);
});

test('a peer that fails or cannot start is reported and left out', async () => {
  const printed = vi.spyOn(console, 'error').mockReturnValue();
  const entrants = [runtime('Broken', BROKEN), runtime('Absent', '', './no-such-program'), runtime('Sound', CLOCK)];
  const { peers } = await race('mlp', runtime('Haft', CLOCK), entrants, OPTIONS);
  expect(peers.map((timing) => timing.runtime)).toEqual(['Sound']);
  expect(printed.mock.calls.flat()).toEqual([
    expect.stringContaining('out of order'),
    expect.stringContaining('ENOENT'),
  ]);
});

test("a peer's form that is far behind runs only the heat", async () => {
  const taking = (name: string, time: number) => runtime(name, CLOCK.replace('process.hrtime.bigint()', `${time}`));
  const entrants = [taking('Far', 5), taking('Near', 3), taking('Best', 2)];
  const { haft, peers } = await race('mlp', taking('Haft', 9), entrants, OPTIONS);
  expect([haft, ...peers].map(({ rounds }) => rounds)).toEqual([[9, 9], [5], [3, 3], [2, 2]]);
});

test('if Haft fails, so does the race', async () => {
  const result = race('mlp', runtime('Haft', BROKEN), [runtime('Peer', CLOCK)], OPTIONS);
  await expect(result).rejects.toThrow(/Haft .* failed on mlp.*status 7:\nout of order/);
});

test('a peer that cannot be installed is missing, with what to type', async () => {
  const { ready, missing } = await setUpPeers([
    { id: 'peer', name: 'Peer', setUp: () => Promise.reject(new Failure('Type this.')) },
  ]);
  expect(ready).toEqual([]);
  expect(missing).toEqual(['Peer is missing.\nType this.']);
});
