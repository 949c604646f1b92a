// One rank of the all-reduce section. Arguments: the seconds to spend on each size, then the sizes in bytes.

import { init } from '@haft/distributed';
import { ones } from 'haft';
import { median } from '../measure.js';

const WARM_UP_RUNS = 3;
const LEAST_RUNS = 5;

const [seconds, ...sizes] = process.argv.slice(2).map(Number);
const world = await init();

async function timeSize(bytes: number): Promise<number> {
  using x = ones([bytes / 4]);
  async function once(): Promise<number> {
    const start = performance.now();
    using _sum = await world.allReduce(x);
    return performance.now() - start;
  }
  using sum = await world.allReduce(x);
  using right = sum.equal(world.size).all();
  if (!right.item()) throw new Error(`Wrong answer from an all-reduce of ${bytes} bytes.`);

  const warmUp: number[] = [];
  while (warmUp.length < WARM_UP_RUNS) warmUp.push(await once());
  // Every rank must make the same number of calls.
  using wanted = ones([]).mul(Math.max(LEAST_RUNS, (1000 * seconds) / Math.min(...warmUp)));
  using runs = await world.broadcast(wanted);
  const times: number[] = [];
  for (let left = runs.item(); left > 0; left--) times.push(await once());
  return median(times);
}

const milliseconds: number[] = [];
for (const bytes of sizes) milliseconds.push(await timeSize(bytes));
if (world.rank === 0) console.log(JSON.stringify(milliseconds));
