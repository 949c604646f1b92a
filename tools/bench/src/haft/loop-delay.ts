// Runs a model back to back, and prints what that does to the event loop. Usage: loop-delay.js FOLDER ROUNDS SECONDS

import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { loadSavedModel, randomUniform, type SavedModel, scope } from 'haft';
import { type Run, splitIntoTurns } from '../measure.js';

/** One stretch of work. The delays include the monitor's own period of 1 ms. */
export interface Stretch {
  readonly name: string;
  readonly milliseconds: number;
  readonly delay99: number;
  readonly longestDelay: number;
}

const [folder, rounds, seconds] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])];
const stretches: Stretch[] = [];

/** Gives the milliseconds of each run. */
async function repeat(work: Run, leastSeconds: number): Promise<number[]> {
  const times: number[] = [];
  const deadline = performance.now() + 1000 * leastSeconds;
  do {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  } while (performance.now() < deadline);
  return times;
}

/** Records the delays during the work. Its time is taken from `times`, or else from these runs. */
async function watch(name: string, leastSeconds: number, work: Run, times?: readonly number[]): Promise<void> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  // It measures between two of its ticks, so it needs one before the work and one after.
  delays.enable();
  await setTimeout(3);
  const watched = await repeat(work, leastSeconds);
  await setTimeout(3);
  delays.disable();
  const counted = times ?? watched;
  const milliseconds = counted.reduce((sum, time) => sum + time) / counted.length;
  stretches.push({ name, milliseconds, delay99: delays.percentile(99) / 1e6, longestDelay: delays.max / 1e6 });
}

/** Runs are timed without the monitor, whose own work would count only against those that let it tick. */
async function holdRound(ways: Readonly<Record<string, Run>>): Promise<void> {
  const entrants = Object.entries(ways).map(([name, work]) => ({ name, work, times: [] as number[] }));
  for (const turn of splitIntoTurns(seconds)) {
    for (const { work, times } of entrants) times.push(...(await repeat(work, turn)));
  }
  for (const { name, work, times } of entrants) await watch(name, seconds, work, times);
}

const image = randomUniform([1, 224, 224, 3], { seed: 1 });
let model: SavedModel;
await watch('`loadSavedModel`', 0, async () => {
  model = await loadSavedModel(join(folder, 'model'));
});
const feeds = (): Record<string, typeof image> => ({
  [Object.keys(model.signatures.serving_default.inputs)[0]]: image,
});
const run = (): Promise<void> => scope(async () => void (await model.run(feeds())));
const runSync = (): void => scope(() => void model.runSync(feeds()));

await watch('The first `run`', 0, run);
for (let warmUp = 0; warmUp < 3; warmUp++) await run();
for (let round = 0; round < rounds; round++) await holdRound({ '`run`': run, '`runSync`': runSync });
console.log(JSON.stringify(stretches));
