import { StatusError } from '@haft/core';

/** One rule, or one primitive on one dtype. */
export interface DeviceCheck {
  readonly name: string;
  /** Throws a `StatusError` that says what the device did wrong. */
  run(): void;
}

/** A device's fault, as opposed to an exception that came out of it. */
export class Violation extends Error {}

export function demand(condition: boolean, message: string): asserts condition {
  if (!condition) throw new Violation(message);
}

export function explain(error: unknown): string {
  if (error instanceof Violation) return error.message;
  if (!(error instanceof Error)) return `it threw ${String(error)}`;
  const place = error.stack?.split('\n').find((line) => line.startsWith('    at '));
  return `it threw ${error}${place === undefined ? '' : ` (${place.trim()})`}`;
}

export function defineCheck(name: string, body: () => void): DeviceCheck {
  return {
    name,
    run(): void {
      try {
        body();
      } catch (cause) {
        throw new StatusError('INTERNAL', `${name}: ${explain(cause)}`, { cause });
      }
    },
  };
}
