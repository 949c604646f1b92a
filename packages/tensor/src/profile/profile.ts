import { waitingTasks } from '@haft/backend-tfrt/internal';
import { type ObservedRun, observeRuns } from '@haft/compiler/internal';
import { invalidArgument } from '@haft/core/internal';
import { isThenable } from '../execution/scope.js';
import { describe } from '../values/from-values.js';
import { type Profile, RecordedProfile } from './recorded-profile.js';

/** The options of `profile`. */
export interface ProfileOptions {
  /** Also lists each program that ran, as the optimiser left it. */
  readonly programs?: boolean;
}

function checkArguments(callback: unknown, options: ProfileOptions): void {
  if (typeof callback !== 'function') throw invalidArgument(`profile: expected a function, not ${describe(callback)}.`);
  if (typeof options !== 'object' || options === null) {
    throw invalidArgument(`profile: the options must be like { programs: true }, not ${describe(options)}.`);
  }
  const { programs = false, ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw invalidArgument(`profile: the only option is programs, not ${unknown}.`);
  if (typeof programs !== 'boolean') {
    throw invalidArgument(`profile: programs must be true or false, not ${describe(programs)}.`);
  }
}

/**
 * Runs `callback`, waits for the work that async contexts have queued, and reports every kernel that this thread started
 * meanwhile. If `callback` returns a promise, so does this.
 */
export function profile<T>(callback: () => PromiseLike<T>, options?: ProfileOptions): Promise<Profile<T>>;
export function profile<T>(callback: () => T, options?: ProfileOptions): Profile<T>;
export function profile(callback: () => unknown, options: ProfileOptions = {}): Profile | Promise<Profile> {
  checkArguments(callback, options);
  const runs: ObservedRun[] = [];
  const start = performance.now();
  const stop = observeRuns((run) => runs.push(run));

  async function finishLater(pending: PromiseLike<unknown>): Promise<Profile> {
    let result: unknown;
    try {
      result = await pending;
      for (const task of waitingTasks()) await task.ended();
    } finally {
      stop();
    }
    for (const { ended } of runs) {
      if (ended !== undefined) await ended;
    }
    return new RecordedProfile(result, runs, start, options.programs);
  }

  let result: unknown;
  try {
    result = callback();
    if (isThenable(result)) return finishLater(result);
    for (const task of waitingTasks()) task.waitUntilEnded();
  } catch (error) {
    stop();
    throw error;
  }
  stop();
  return new RecordedProfile(result, runs, start, options.programs);
}
