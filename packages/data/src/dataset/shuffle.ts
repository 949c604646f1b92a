import { randomUniform, scope } from '@haft/tensor';
import { disposeTensors } from '@haft/tensor/internal';
import { elementsOf, isIndexed, type Key, type Source } from './source.js';

const DRAWS_PER_BLOCK = 1024;

/** Numbers in [0, 1) that the seed, the epoch and the block fix. Without a seed they come from the global stream. */
function draw(count: number, seed: number | undefined, epoch: number, block = 0): Float64Array {
  const pair = seed === undefined ? undefined : ([seed, BigInt(epoch) + (BigInt(block) << 32n)] as const);
  return scope(() => randomUniform([count], { dtype: 'float64', seed: pair }).dataSync());
}

/** Fisher and Yates's shuffle. */
export function shuffledKeys(keys: readonly Key[], seed: number | undefined, epoch: number): Key[] {
  const draws = draw(keys.length, seed, epoch);
  const result = [...keys];
  for (let last = result.length - 1; last > 0; last--) {
    const other = Math.floor(draws[last] * (last + 1));
    [result[last], result[other]] = [result[other], result[last]];
  }
  return result;
}

function* endlessDraws(seed: number | undefined, epoch: number): Generator<number, never> {
  for (let block = 0; ; block++) yield* draw(DRAWS_PER_BLOCK, seed, epoch, block);
}

export function shuffled<T>(source: Source<T>, seed: number | undefined, bufferSize: number): Source<T> {
  if (isIndexed(source)) return { ...source, keys: (epoch) => shuffledKeys(source.keys(epoch), seed, epoch) };
  async function* pass(epoch: number): AsyncGenerator<T> {
    const buffer: T[] = [];
    const draws = endlessDraws(seed, epoch);
    const takeAny = (): T => {
      const place = Math.floor(draws.next().value * buffer.length);
      const chosen = buffer[place];
      buffer[place] = buffer[buffer.length - 1];
      buffer.pop();
      return chosen;
    };
    try {
      for await (const element of elementsOf(source, epoch)) {
        if (buffer.push(element) >= bufferSize) yield takeAny();
      }
      while (buffer.length > 0) yield takeAny();
    } finally {
      disposeTensors(buffer);
    }
  }
  return { size: source.size, pass };
}
