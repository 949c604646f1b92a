// Checks of arguments that several packages make. `owner` is the name that the user typed.

import { areCompatible, formatType, invalidArgument } from '@haft/core/internal';
import { Tensor } from '../tensor.js';
import { isPlainObject } from '../transforms/tree.js';
import { describe } from '../values/from-values.js';

/** A tensor's dtype and shape, for a message. */
export function typeOf(x: Tensor): string {
  return formatType({ dtype: x.dtype, shape: x.partialShape });
}

/** `subject` starts the message, as in `batch: the size`. */
export function checkCount(subject: string, value: unknown, least: 0 | 1 = 1): void {
  if (Number.isSafeInteger(value) && (value as number) >= least) return;
  const kind = least === 1 ? 'a positive whole number' : 'a whole number that is not negative';
  throw invalidArgument(`${subject} must be ${kind}, not ${describe(value)}.`);
}

/** A gradient has the dtype and shape of the value that it is for, which `subject` names. */
export function checkGradient(subject: string, value: Tensor, gradient: unknown): void {
  const isTensor = gradient instanceof Tensor;
  if (isTensor && gradient.dtype === value.dtype && areCompatible(gradient.partialShape, value.partialShape)) return;
  const seen = isTensor ? typeOf(gradient) : describe(gradient);
  throw invalidArgument(`${subject} is ${typeOf(value)}, but its gradient is ${seen}.`);
}

/** A misspelt option, such as `lr` or `stride`, would otherwise be ignored in silence. */
export function checkOptions<T>(owner: string, options: T, known: readonly (keyof T & string)[]): void {
  if (!isPlainObject(options)) {
    throw invalidArgument(`${owner}: expected options such as { ${known[0]} }, not ${describe(options)}.`);
  }
  const unknown = Object.keys(options).find((name) => !(known as readonly string[]).includes(name));
  if (unknown === undefined) return;
  throw invalidArgument(`${owner}: there is no option '${unknown}'. The options are ${known.join(', ')}.`);
}

/** A bare value in the place of options, as in `zeros([2], 'int32')`, would otherwise be ignored in silence. */
export function requireOptions(options: unknown, op: string): void {
  if (options === undefined || isPlainObject(options)) return;
  throw invalidArgument(`${op}: options are given by name, in an object, not as ${describe(options)}.`);
}

export function requireList(value: unknown, op: string, name: string): void {
  if (!Array.isArray(value)) throw invalidArgument(`${op}: ${name} must be a list, not ${describe(value)}.`);
}

export function requireNumbers(values: Readonly<Record<string, unknown>>, op: string): void {
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined || typeof value === 'number' || typeof value === 'bigint') continue;
    throw invalidArgument(`${op}: ${name} must be a number, not ${describe(value)}.`);
  }
}
