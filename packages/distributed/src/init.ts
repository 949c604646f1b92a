import { isMainThread } from 'node:worker_threads';
import { StatusError } from '@haft/core';
import { failedPrecondition } from '@haft/core/internal';
import { type Addon, loadAddon } from './addon.js';
import { findLaunch, findLibrary, type Launch } from './launcher.js';
import { farewell, Rounds } from './rounds.js';
import { ALONE } from './transport.js';
import { World } from './world.js';

let joined: Promise<World> | undefined;

/**
 * Joins the processes that `mpirun` started with this one. With no launcher, it gives a world of one rank and loads no
 * MPI. Every call gives the same world, which lasts until the process exits.
 */
export function init(): Promise<World> {
  joined ??= join();
  return joined;
}

async function join(): Promise<World> {
  const launch = findLaunch();
  if (launch === undefined) return new World(new Rounds(ALONE));
  if (!isMainThread) throw failedPrecondition('init: a rank is a whole process. Call init() on its main thread.');
  const addon = await start(launch);
  const rounds = new Rounds(addon);
  process.once('exit', (code) => leave(addon, rounds, code));
  return new World(rounds);
}

async function start({ size, variable }: Launch): Promise<Addon> {
  const addon = loadAddon();
  const library = findLibrary();
  const remedy = "Set HAFT_MPI_LIBRARY to the libmpi.so of the launcher's own Open MPI.";
  try {
    await addon.start(library);
  } catch (cause) {
    const problem = `${variable} is ${size}, but ${library} did not start: ${(cause as Error).message}`;
    throw new StatusError('UNAVAILABLE', `init: ${problem}. ${remedy}`, { cause });
  }
  if (addon.size() === size) return addon;
  throw failedPrecondition(
    `init: ${variable} is ${size}, but ${library} finds a world of ${addon.size()}, so it does not belong to the ` +
      `launcher. ${remedy}`,
  );
}

/** A rank that exits without finalizing makes the launcher end the job, which is right after a failure. */
function leave(addon: Addon, rounds: Rounds, exitCode: number): void {
  if (exitCode !== 0 || !rounds.isSound) addon.halt();
  else if (rounds.hasEnded) addon.finalize();
  else addon.finalize(farewell(addon.rank()), 'int32', 'max');
}
