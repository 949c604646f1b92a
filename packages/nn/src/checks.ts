// Checks of what users pass to constructors. `owner` is the name that they typed.

import { formatType, invalidArgument } from '@haft/core/internal';
import type { Tensor } from '@haft/tensor';
import { describe, isPlainObject } from '@haft/tensor/internal';

export function typeOf(x: Tensor): string {
  return formatType({ dtype: x.dtype, shape: x.partialShape });
}

/** Each value is a positive whole number, or a list of them. */
export function checkSizes(owner: string, sizes: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(sizes)) {
    if ([value].flat().every((size) => Number.isSafeInteger(size) && (size as number) > 0)) continue;
    throw invalidArgument(`${owner}: ${name} must be a positive whole number, not ${describe(value)}.`);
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

/** A misspelt option, such as `lr` or `stride`, would otherwise train another model in silence. */
export function checkOptions<T>(owner: string, options: T, known: readonly (keyof T & string)[]): void {
  if (!isPlainObject(options)) {
    throw invalidArgument(`${owner}: expected options such as { ${known[0]} }, not ${describe(options)}.`);
  }
  const unknown = Object.keys(options).find((name) => !(known as readonly string[]).includes(name));
  if (unknown === undefined) return;
  throw invalidArgument(`${owner}: there is no option '${unknown}'. The options are ${known.join(', ')}.`);
}
