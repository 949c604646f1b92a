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
/**
 * A user that has nobody before it is entered in `reservations` only when someone else needs to know. A model's call
 * has hundreds of variables, and is usually issued before then.
 */
let lone: { readonly user: ResourceUser; readonly resources: readonly RefCounted[] } | undefined;
let usersInTheirTurn = 0;

function enter(resources: readonly RefCounted[], user: ResourceUser): void {
  for (const resource of resources) {
    const users = reservations.get(resource);
    if (users === undefined) reservations.set(resource, new Set([user]));
    else users.add(user);
  }
}

function enterLoneUser(): void {
  if (lone !== undefined) enter(lone.resources, lone.user);
  lone = undefined;
}

function usersOf(resource: RefCounted): ReadonlySet<ResourceUser> | undefined {
  enterLoneUser();
  return reservations.get(resource);
}

/** A user reserves once. */
export function reserve(resources: readonly RefCounted[], user: ResourceUser): void {
  if (resources.length === 0) return;
  enterLoneUser();
  if (reservations.size === 0) lone = { user, resources };
  else enter(resources, user);
}

export function cancelReservation(resources: readonly RefCounted[], user: ResourceUser): void {
  if (lone?.user === user) {
    lone = undefined;
    return;
  }
  for (const resource of resources) {
    const users = reservations.get(resource);
    if (users?.delete(user) && users.size === 0) reservations.delete(resource);
  }
}

export function firstUserOf(resource: RefCounted | undefined): ResourceUser | undefined {
  return resource && usersOf(resource)?.values().next().value;
}

/** One that reserved some of these resources before `user` did. */
export function userBefore(resources: readonly RefCounted[], user: ResourceUser): ResourceUser | undefined {
  if (lone?.user === user) return undefined;
  for (const resource of resources) {
    const first = firstUserOf(resource);
    if (first !== user) return first;
  }
  return undefined;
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
  if (usersInTheirTurn > 0 || (reservations.size === 0 && lone === undefined)) return;
  for (let user = firstUserOf(resource); user !== undefined; user = firstUserOf(resource)) user.waitUntilIssued();
}

/** Calls `action` once the work that is now queued on `resource` is done with it, which may be at once. */
export function afterQueuedUses(resource: RefCounted, action: () => void): void {
  const users = [...(usersOf(resource) ?? [])];
  let remaining = users.length;
  if (remaining === 0) action();
  for (const user of users) {
    user.afterIssue(() => {
      if (--remaining === 0) action();
    });
  }
}
