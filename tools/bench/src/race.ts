import { Failure } from '@haft/scripts/failure';
import type { Options } from './options.js';
import type { Form, Runtime } from './runtime.js';
import { Worker } from './worker.js';
import type { WorkloadName } from './workloads.js';

/** How one form of one runtime did on a workload. */
export interface Timing {
  readonly runtime: string;
  readonly form: string;
  readonly description: string;
  /** The median milliseconds of a run, in each round. */
  readonly rounds: readonly number[];
}

export interface RaceResult {
  readonly workload: WorkloadName;
  readonly haft: Timing;
  readonly peers: readonly Timing[];
}

interface Entrant {
  readonly runtime: Runtime;
  readonly form: Form;
  readonly worker: Worker;
  readonly rounds: number[];
  description: string;
  failed: boolean;
}

/**
 * Times a workload with each form of each runtime in a process of its own. They take turns, so that a slow spell of
 * the machine falls on all alike. A peer that fails is reported and left out; if Haft fails, so does the race.
 */
export async function race(
  workload: WorkloadName,
  haft: Runtime,
  peers: readonly Runtime[],
  { rounds, seconds }: Pick<Options, 'rounds' | 'seconds'>,
): Promise<RaceResult> {
  const entrants = [haft, ...peers].flatMap((runtime) => runtime.forms(workload).map((form) => enter(runtime, form)));

  async function inTurn(action: (entrant: Entrant) => Promise<void>): Promise<void> {
    for (const entrant of entrants.filter(({ failed }) => !failed)) {
      try {
        await action(entrant);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        const message = `${entrant.runtime.name} (${entrant.form.name}) failed on ${workload}; ${error.message}`;
        if (entrant.runtime === haft) throw new Failure(message);
        console.error(message);
        entrant.failed = true;
      }
    }
  }

  try {
    await inTurn(async (entrant) => {
      entrant.description = await entrant.worker.ready();
    });
    for (let round = 0; round < rounds; round++) {
      await inTurn(async (entrant) => {
        entrant.rounds.push(await entrant.worker.medianMilliseconds(seconds));
      });
    }
  } finally {
    await Promise.all(entrants.map(({ worker }) => worker.stop()));
  }

  const [haftTiming, ...peerTimings] = entrants.filter(({ failed }) => !failed).map(timingOf);
  return { workload, haft: haftTiming, peers: peerTimings };
}

function enter(runtime: Runtime, form: Form): Entrant {
  return { runtime, form, worker: new Worker(form), rounds: [], description: '', failed: false };
}

function timingOf({ runtime, form, description, rounds }: Entrant): Timing {
  return { runtime: runtime.name, form: form.name, description, rounds };
}
