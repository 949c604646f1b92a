// Meets ever new sequence lengths as a server would, and prints what each cost. Usage: many-lengths.js FOLDER COUNT

import { join } from 'node:path';
import { loadSavedModel, ones, randomUniform, scope } from 'haft';

export interface LengthCost {
  readonly firstMilliseconds: number;
  readonly warmMilliseconds: number;
  readonly residentBytes: number;
}

const SHORTEST = 29;
/** A prime, so that steps of it visit every length, long and short ones mixed. */
const STRIDE = 7919;

const model = await loadSavedModel(join(process.argv[2], 'model'));
const count = Number(process.argv[3]);

function timeRequest(length: number): Promise<number> {
  return scope(async () => {
    const tokens = randomUniform([1, length], { seed: length, min: 1, max: 50, dtype: 'int32' });
    const mask = ones([1, length], { dtype: 'int32' });
    const start = performance.now();
    await (await model.run({ tokens, mask })).pooled.data();
    return performance.now() - start;
  });
}

// What only a model's very first run pays is not the cost of a new length.
await timeRequest(SHORTEST - 1);
const costs: LengthCost[] = [];
for (let index = 0; index < count; index++) {
  const length = SHORTEST + ((index * STRIDE) % count);
  const firstMilliseconds = await timeRequest(length);
  const warmMilliseconds = Math.min(await timeRequest(length), await timeRequest(length));
  costs.push({ firstMilliseconds, warmMilliseconds, residentBytes: process.memoryUsage.rss() });
}
console.log(JSON.stringify(costs));
