// Work as generators, so that whoever drives it decides whether to block or to let the event loop turn.

import type { StatusError } from '@haft/core';
import type { Pausable } from '@haft/core/internal';
import type { DeviceBuffer, Executable } from './device.js';

export { type Pausable, withoutPauses } from '@haft/core/internal';

const ITEMS_BETWEEN_PAUSES = 32;

/** As `items.forEach`, for work of a few microseconds on each. */
export function* forEachInSteps<T>(items: readonly T[], visit: (item: T, index: number) => void): Pausable<void> {
  for (let index = 0; index < items.length; index++) {
    visit(items[index], index);
    if ((index + 1) % ITEMS_BETWEEN_PAUSES === 0) yield;
  }
}

/** Asks for a run of an executable. The driver sets `outputs`, or throws the explained failure into the generator. */
export class Launch {
  outputs: DeviceBuffer[] = [];

  constructor(
    readonly executable: Executable,
    readonly inputs: readonly DeviceBuffer[],
    readonly explain: (error: StatusError) => unknown,
    /** Says that the outputs will only be handed to the driver, so that it need not wait for them. */
    readonly isLast = false,
  ) {}

  runNow(): void {
    try {
      this.outputs = this.executable.run(this.inputs);
    } catch (error) {
      throw this.explain(error as StatusError);
    }
  }
}

/** Asks to wait until these handles have been computed, or without them, all that was queued earlier. */
export class Barrier {
  constructor(readonly handles?: readonly object[]) {}
}

export const FULL_BARRIER = new Barrier();

export type Interruption = Launch | Barrier | undefined;
