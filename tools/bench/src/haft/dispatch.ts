import { randomNormal } from 'haft';
import { expectAllClose, type Workload } from './workload.js';

export function dispatch(): Workload {
  const a = randomNormal([4], { seed: 1 });
  const b = randomNormal([4], { seed: 2 });

  function check(): void {
    const addends = b.dataSync();
    const expected = a.dataSync().map((value, i) => value + addends[i]);
    expectAllClose('the sum', a.add(b).dataSync(), expected, 0);
  }

  return { check, run: () => a.add(b).dispose() };
}
