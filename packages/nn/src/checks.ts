// Checks of what users pass to constructors. `owner` is the name that they typed.

import { invalidArgument } from '@haft/core/internal';
import { checkCount, describe } from '@haft/tensor/internal';

/** Each value is a positive whole number, or a list of them. */
export function checkSizes(owner: string, sizes: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(sizes)) {
    for (const size of Array.isArray(value) && value.length > 0 ? value : [value])
      checkCount(`${owner}: ${name}`, size);
  }
}

/** Each value is at least 0, and less than `below`. */
export function checkRanges(owner: string, values: Readonly<Record<string, unknown>>, below = Infinity): void {
  for (const [name, value] of Object.entries(values)) {
    if (typeof value === 'number' && value >= 0 && value < below) continue;
    throw invalidArgument(`${owner}: ${name} must be a number in [0, ${below}), not ${describe(value)}.`);
  }
}

/** Each value is a function, or absent. */
export function checkFunctions(owner: string, values: Readonly<Record<string, unknown>>, example: string): void {
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined || typeof value === 'function') continue;
    throw invalidArgument(`${owner}: ${name} must be a function, such as ${example}, not ${describe(value)}.`);
  }
}
