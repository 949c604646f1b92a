import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

/**
 * Reads memory counts once all that was forgotten has been reclaimed. An exact comparison needs such a baseline, or the
 * collector may lower the counts in the middle of the test.
 */
export async function settled(readMemory) {
  let counts = readMemory();
  // The reference device uncounts in a finalizer, which runs some turns after the collection.
  for (let calmRounds = 0; calmRounds < 2; ) {
    collectGarbage();
    await setImmediate();
    const next = readMemory();
    calmRounds = next.tensors === counts.tensors ? calmRounds + 1 : 0;
    counts = next;
  }
  return counts;
}
