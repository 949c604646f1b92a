const WARM_UP_RUNS = 3;

/** Quicker runs are timed in batches, so that reading the clock does not count. */
const SHORTEST_SAMPLE_MS = 1;

/** A shared machine's speed can change by half within seconds, so a longer turn would measure the moment. */
const LONGEST_TURN_SECONDS = 0.4;

/** The seconds of each of the turns that make up a round. */
export function splitIntoTurns(seconds: number): number[] {
  const count = Math.ceil(seconds / LONGEST_TURN_SECONDS);
  return new Array(count).fill(seconds / count);
}

/** If it returns a promise, the run lasts until that settles. */
export type Run = () => unknown;

/** The median time of a run over at least so many seconds, after warming up. */
export async function medianMilliseconds(run: Run, seconds: number): Promise<number> {
  await timeBatch(run, WARM_UP_RUNS);
  let size = 1;
  const samples: number[] = [];
  const deadline = performance.now() + seconds * 1000;
  do {
    const elapsed = await timeBatch(run, size);
    samples.push(elapsed / size);
    if (elapsed < SHORTEST_SAMPLE_MS) size *= 2;
  } while (performance.now() < deadline);
  return median(samples);
}

async function timeBatch(run: Run, size: number): Promise<number> {
  const start = performance.now();
  for (let i = 0; i < size; i++) {
    const result = run();
    if (result instanceof Promise) await result;
  }
  return performance.now() - start;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
