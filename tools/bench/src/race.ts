import { Failure } from '@haft/scripts/failure';
import { median, splitIntoTurns } from './measure.js';
import type { Options } from './options.js';
import type { Form, Runtime } from './runtime.js';
import { Worker } from './worker.js';

/** How one form of one runtime did on a workload. */
export interface Timing {
  readonly runtime: string;
  readonly form: string;
  readonly description: string;
  /** The median milliseconds of a run, in each round. */
  readonly rounds: readonly number[];
}

export interface RaceResult {
  readonly workload: string;
  readonly haft: Timing;
  readonly peers: readonly Timing[];
}

/** Noise only ever adds time, so the best round is the nearest to the truth. */
export function bestTime({ rounds }: Pick<Timing, 'rounds'>): number {
  return Math.min(...rounds);
}

/** A peer's form that takes this many times as long as the fastest peer in a heat cannot win, and goes no further. */
const OUTPACED = 2;
/** A heat's share of the time of a round. */
const HEAT = 1 / 4;

interface Entrant {
  readonly runtime: Runtime<never>;
  readonly form: Form;
  readonly worker: Worker;
  readonly rounds: number[];
  description: string;
  state: 'racing' | 'outpaced' | 'failed';
}

/**
 * Times a workload with each form of each runtime in a process of its own. They take turns, so that a slow spell of
 * the machine falls on all alike. A peer that fails is reported and left out; if Haft fails, so does the race.
 */
export async function race<Name extends string>(
  workload: Name,
  haft: Runtime<Name>,
  peers: readonly Runtime<Name>[],
  { rounds, seconds }: Pick<Options, 'rounds' | 'seconds'>,
): Promise<RaceResult> {
  const fields: [Runtime<Name>, Form[]][] = [[haft, await haft.forms(workload)]];
  for (const peer of peers) fields.push([peer, await formsOrNone(peer, workload)]);
  const entrants = fields.flatMap(([runtime, forms]) => forms.map((form) => enter(runtime, form)));

  async function inTurn(action: (entrant: Entrant) => Promise<void>): Promise<void> {
    for (const entrant of entrants.filter(({ state }) => state === 'racing')) {
      try {
        await action(entrant);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        const message = `${entrant.runtime.name} (${entrant.form.name}) failed on ${workload}; ${error.message}`;
        if (entrant.runtime === haft) throw new Failure(message);
        console.error(message);
        entrant.state = 'failed';
      }
    }
  }

  async function holdHeat(): Promise<void> {
    const times = new Map<Entrant, number>();
    await inTurn(async (entrant) => {
      if (entrant.runtime !== haft) times.set(entrant, await entrant.worker.medianMilliseconds(HEAT * seconds));
    });
    const fastest = Math.min(...times.values());
    for (const [entrant, time] of times) {
      if (time <= OUTPACED * fastest) continue;
      entrant.rounds.push(time);
      entrant.state = 'outpaced';
    }
  }

  async function holdRound(): Promise<void> {
    const times = new Map(entrants.map((entrant): [Entrant, number[]] => [entrant, []]));
    for (const turn of splitIntoTurns(seconds)) {
      await inTurn(async (entrant) => void times.get(entrant)?.push(await entrant.worker.medianMilliseconds(turn)));
    }
    for (const [entrant, own] of times) if (entrant.state === 'racing') entrant.rounds.push(median(own));
  }

  try {
    await inTurn(async (entrant) => {
      entrant.description = await entrant.worker.ready();
    });
    if (entrants.filter(({ runtime }) => runtime !== haft).length > 1) await holdHeat();
    for (let round = 0; round < rounds; round++) await holdRound();
  } finally {
    await Promise.all(entrants.map(({ worker }) => worker.stop()));
  }

  const [haftTiming, ...peerTimings] = entrants.filter(({ state }) => state !== 'failed').map(timingOf);
  return { workload, haft: haftTiming, peers: peerTimings };
}

/** A peer's forms, unless it cannot get the workload ready, which is reported. */
export async function formsOrNone<Name extends string>(peer: Runtime<Name>, workload: Name): Promise<Form[]> {
  try {
    return await peer.forms(workload);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    console.error(`${peer.name} is missing from ${workload}.\n${error.message}`);
    return [];
  }
}

function enter(runtime: Runtime<never>, form: Form): Entrant {
  return { runtime, form, worker: new Worker(form), rounds: [], description: '', state: 'racing' };
}

function timingOf({ runtime, form, description, rounds }: Entrant): Timing {
  return { runtime: runtime.name, form: form.name, description, rounds };
}
