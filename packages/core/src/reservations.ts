// Orders the uses of a variable or table across contexts. Queued work reserves its resources when it is dispatched, and
// whatever is dispatched later waits until that work is done with them.

import type { ImmediateExecutionContext } from './context.js';
import type { RefCounted } from './ref-counted.js';

/** Queued work. Once it has been issued to its device, it neither reads nor changes a resource again. */
export interface ResourceUser {
  readonly context: ImmediateExecutionContext;
  /** Blocks. */
  waitUntilIssued(): void;
  afterIssue(callback: () => void): void;
}

/** Oldest first. No set is empty. */
const reservations = new Map<RefCounted, Set<ResourceUser>>();
let usersInTheirTurn = 0;

export function reserve(resource: RefCounted, user: ResourceUser): void {
  const users = reservations.get(resource);
  if (users === undefined) reservations.set(resource, new Set([user]));
  else users.add(user);
}

export function cancelReservation(resource: RefCounted, user: ResourceUser): void {
  const users = reservations.get(resource);
  if (users?.delete(user) && users.size === 0) reservations.delete(resource);
}

export function firstUserOf(resource: RefCounted | undefined): ResourceUser | undefined {
  return resource && reservations.get(resource)?.values().next().value;
}

/** Runs a piece of queued work. The ops that it issues are part of it, so they do not wait for their resources. */
export function inTurn<T>(work: () => T): T {
  usersInTheirTurn++;
  try {
    return work();
  } finally {
    usersInTheirTurn--;
  }
}

/** Blocks until the work that is queued on `resource` is done with it. */
export function waitForTurn(resource: RefCounted | undefined): void {
  if (reservations.size === 0 || usersInTheirTurn > 0) return;
  for (let user = firstUserOf(resource); user !== undefined; user = firstUserOf(resource)) user.waitUntilIssued();
}

/** Calls `action` once the work that is now queued on `resource` is done with it, which may be at once. */
export function afterQueuedUses(resource: RefCounted, action: () => void): void {
  const users = [...(reservations.get(resource) ?? [])];
  let remaining = users.length;
  if (remaining === 0) action();
  for (const user of users) {
    user.afterIssue(() => {
      if (--remaining === 0) action();
    });
  }
}
