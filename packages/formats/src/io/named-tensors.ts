// The tensors that a user gives to be saved or loaded.

import type { ImmediateExecutionTensorHandle } from '@haft/core';
import { failedPrecondition, formatType, hasValue, invalidArgument, isOpaque } from '@haft/core/internal';
import { Tensor, Variable } from '@haft/tensor';
import { describe, snapshotOf } from '@haft/tensor/internal';

/** Values by name, in an object or a Map. */
export type Named<T> = Readonly<Record<string, T>> | ReadonlyMap<string, T>;

const LONE_SURROGATE = /\p{Surrogate}/u;

/** Whether it is a Map or a plain object. */
export function isNamed(value: unknown): value is Named<unknown> {
  const isObject = typeof value === 'object' && value !== null;
  return value instanceof Map || (isObject && [Object.prototype, null].includes(Object.getPrototypeOf(value)));
}

export function entriesOf<T>(named: Named<T>, op: string): [string, T][] {
  if (!isNamed(named)) {
    const example = '{ w } or model.namedVariables()';
    throw invalidArgument(`${op}: expected an object or a Map of tensors, such as ${example}, not ${describe(named)}.`);
  }
  const entries = named instanceof Map ? [...named] : Object.entries(named);
  for (const [name] of entries) {
    if (typeof name === 'string' && name !== '' && !name.includes('\0') && !LONE_SURROGATE.test(name)) continue;
    throw invalidArgument(`${op}: ${describe(name)} cannot be a name, which is text that is not empty and has no NUL.`);
  }
  return entries;
}

export function checkVariables(targets: Iterable<readonly [string, Variable]>, op: string): void {
  for (const [key, target] of targets) {
    if (!(target instanceof Variable)) {
      throw invalidArgument(`${op}: '${key}' must be a variable, not ${describe(target)}.`);
    }
    if (target.isDisposed) throw failedPrecondition(`${op}: '${key}' has been disposed.`);
  }
}

/** A reference to the value that a tensor or variable has now. */
export function hold(tensor: Tensor, subject: string): ImmediateExecutionTensorHandle {
  if (!(tensor instanceof Tensor)) throw invalidArgument(`${subject} must be a tensor, not ${describe(tensor)}.`);
  if (tensor.isDisposed) throw failedPrecondition(`${subject} has been disposed.`);
  if (isOpaque(tensor.dtype)) throw invalidArgument(`${subject} is a ${tensor.dtype}, which has no bytes to save.`);
  if (!hasValue(tensor.handle)) {
    throw failedPrecondition(
      `${subject} is a traced ${formatType(tensor.handle)}, with no value. Save it outside jit.`,
    );
  }
  return snapshotOf(tensor, subject);
}

export type Snapshot = ReadonlyMap<string, ImmediateExecutionTensorHandle>;

/** Waits, without blocking, for values that are still being computed. It rejects if one has failed. */
export async function allComputed(snapshot: Snapshot): Promise<void> {
  for (const handle of snapshot.values()) await handle.ready();
}

/** Takes the values before it returns, without copying, so that the caller may go on to assign or dispose. */
export async function withSnapshot(
  tensors: Named<Tensor>,
  op: string,
  use: (snapshot: Snapshot) => Promise<void>,
): Promise<void> {
  const snapshot = new Map<string, ImmediateExecutionTensorHandle>();
  try {
    for (const [name, tensor] of entriesOf(tensors, op)) snapshot.set(name, hold(tensor, `${op}: '${name}'`));
    await use(snapshot);
  } finally {
    for (const handle of snapshot.values()) handle.unref();
  }
}
