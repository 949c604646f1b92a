// Running out of JavaScript heap ends the process, so whatever makes an object for each of many elements asks first.

import { StatusError } from './status.js';

/** About what V8 takes for each. */
export const HEAP_BYTES = { object: 160, view: 112, array: 64, string: 32, bigint: 40, number: 16 } as const;

/** So little needs no look at the heap, which would load one of Node's modules. */
export const ALWAYS_FITTING_BYTES = 2 ** 25;
/** One value may take this much of the heap. */
const VALUE_SHARE = 1 / 2;
/** For engines that do not tell. */
const USUAL_HEAP_BYTES = 2 ** 32;

interface Engine {
  process?: { getBuiltinModule?(name: 'node:v8'): { getHeapStatistics(): { heap_size_limit: number } } };
}

export function heapLimit(): number {
  const v8 = (globalThis as Engine).process?.getBuiltinModule?.('node:v8');
  return v8?.getHeapStatistics().heap_size_limit ?? USUAL_HEAP_BYTES;
}

/** Throws RESOURCE_EXHAUSTED unless objects of so many bytes leave room in the heap. `subject` starts the message. */
export function checkHeapRoom(bytes: number, subject: () => string): void {
  if (bytes <= ALWAYS_FITTING_BYTES || bytes <= heapLimit() * VALUE_SHARE) return;
  const [needed, limit] = [bytes, heapLimit() * VALUE_SHARE].map((each) => Math.ceil(each / 2 ** 20));
  throw new StatusError(
    'RESOURCE_EXHAUSTED',
    `${subject()} would take about ${needed} MiB of JavaScript heap, over the limit of ${limit} MiB. ` +
      "Node's --max-old-space-size raises it.",
  );
}
