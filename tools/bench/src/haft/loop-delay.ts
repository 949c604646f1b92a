// Runs a model back to back, and prints what that does to the event loop. Usage: loop-delay.js FOLDER ROUNDS SECONDS

import { join } from 'node:path';
import { createHistogram } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { loadSavedModel, randomUniform, type SavedModel, scope } from 'haft';
import { splitIntoTurns } from '../measure.js';

/** One stretch of work. The delays include the timer's own period of 1 ms. */
export interface Stretch {
  readonly name: string;
  readonly milliseconds: number;
  readonly delay99: number;
  readonly longestDelay: number;
}

const [folder, rounds, seconds] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])];
const stretches: Stretch[] = [];

/** Gathers the delays and times of some work, over one turn or several. */
class Watch {
  readonly #delays = createHistogram();
  readonly #times: number[] = [];

  constructor(
    private readonly name: string,
    private readonly work: () => unknown,
  ) {}

  async takeTurn(leastSeconds: number): Promise<this> {
    let previous = process.hrtime.bigint();
    const timer = setInterval(() => {
      const now = process.hrtime.bigint();
      this.#delays.record(now - previous);
      previous = now;
    }, 1);
    const deadline = performance.now() + 1000 * leastSeconds;
    do {
      const start = performance.now();
      await this.work();
      this.#times.push(performance.now() - start);
    } while (performance.now() < deadline);
    // The last delay ends with the tick after the work.
    await setTimeout(3);
    clearInterval(timer);
    return this;
  }

  get stretch(): Stretch {
    const milliseconds = this.#times.reduce((sum, time) => sum + time) / this.#times.length;
    const [delay99, longestDelay] = [this.#delays.percentile(99) / 1e6, this.#delays.max / 1e6];
    return { name: this.name, milliseconds, delay99, longestDelay };
  }
}

async function watchOnce(name: string, work: () => unknown): Promise<void> {
  stretches.push((await new Watch(name, work).takeTurn(0)).stretch);
}

const image = randomUniform([1, 224, 224, 3], { seed: 1 });
let model: SavedModel;
await watchOnce('`loadSavedModel`', async () => {
  model = await loadSavedModel(join(folder, 'model'));
});
const feeds = (): Record<string, typeof image> => ({
  [Object.keys(model.signatures.serving_default.inputs)[0]]: image,
});
const run = (): Promise<void> => scope(async () => void (await model.run(feeds())));
const runSync = (): void => scope(() => void model.runSync(feeds()));

await watchOnce('The first `run`', run);
for (let warmUp = 0; warmUp < 3; warmUp++) await run();
for (let round = 0; round < rounds; round++) {
  const watches = [new Watch('`run`', run), new Watch('`runSync`', runSync)];
  for (const turn of splitIntoTurns(seconds)) {
    for (const watch of watches) await watch.takeTurn(turn);
  }
  stretches.push(...watches.map(({ stretch }) => stretch));
}
console.log(JSON.stringify(stretches));
