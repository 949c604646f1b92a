// Runs a model back to back, and prints what that does to the event loop. Usage: loop-delay.js FOLDER ROUNDS SECONDS

import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { loadSavedModel, randomUniform, type SavedModel, scope } from 'haft';

/** One stretch of work. The delays include the monitor's own period of 1 ms. */
export interface Stretch {
  readonly name: string;
  readonly milliseconds: number;
  readonly delay99: number;
  readonly longestDelay: number;
}

const [folder, rounds, seconds] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])];
const stretches: Stretch[] = [];

async function watch(name: string, leastSeconds: number, work: () => unknown): Promise<void> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  // It measures between two of its ticks, so it needs one before the work and one after.
  delays.enable();
  await setTimeout(3);
  const start = performance.now();
  let count = 0;
  do {
    await work();
    count++;
  } while (performance.now() - start < 1000 * leastSeconds);
  const milliseconds = (performance.now() - start) / count;
  await setTimeout(3);
  delays.disable();
  stretches.push({ name, milliseconds, delay99: delays.percentile(99) / 1e6, longestDelay: delays.max / 1e6 });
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
for (let round = 0; round < rounds; round++) {
  await watch('`run`', seconds, run);
  await watch('`runSync`', seconds, runSync);
}
console.log(JSON.stringify(stretches));
