// Where ops go at this moment. Traces and tapes only ever surround synchronous code, so plain variables can hold them.

import { type AbstractContext, type GradientRegistry, type Tape, TapeContext } from '@haft/core';
import { createGradientRegistry } from '@haft/ops';
import type { Variable } from '../variable.js';
import type { Trace } from './trace.js';

export interface Recording {
  readonly tape: Tape;
  /** Told of each variable that an op is about to use. */
  readonly onVariable?: (variable: Variable) => void;
}

export interface ExecutionState {
  readonly trace: Trace | undefined;
  /** Outermost first. */
  readonly recordings: readonly Recording[];
}

const EAGER: ExecutionState = { trace: undefined, recordings: [] };

export let state: ExecutionState = EAGER;

export function withState<T>(next: ExecutionState, callback: () => T): T {
  const previous = state;
  state = next;
  try {
    return callback();
  } finally {
    state = previous;
  }
}

/** Runs `callback` eagerly, even while a function is being traced, and unseen by any tape. */
export function outsideTrace<T>(callback: () => T): T {
  return withState(EAGER, callback);
}

let registry: GradientRegistry | undefined;

/** The context that takes ops now: the open trace or else `home`, seen through every tape that is recording. */
export function activeContext(home: AbstractContext): AbstractContext {
  let context = state.trace?.graph ?? home;
  for (const { tape } of state.recordings) {
    registry ??= createGradientRegistry();
    context = new TapeContext(context, tape, registry);
  }
  return context;
}
