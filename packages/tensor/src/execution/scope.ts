import type { AsyncLocalStorage } from 'node:async_hooks';
import { invalidArgument } from '@haft/core/internal';

/** What a scope can own: a tensor, a tape or a pullback. Disposing twice is harmless. */
export interface Owned {
  readonly isDisposed: boolean;
  dispose(): void;
}

const FIRST_COMPACTION = 1024;
const kept = new WeakSet<Owned>();

export class Scope {
  #owned: Owned[] = [];
  #compactAt = FIRST_COMPACTION;
  #hasEnded = false;

  constructor(private readonly parent: Scope | undefined) {}

  /** What is made under a scope that has ended is left to the garbage collector. */
  add(value: Owned): void {
    if (this.#hasEnded || this.#owned.push(value) < this.#compactAt) return;
    // A long loop that disposes as it goes must not grow this list.
    this.#owned = this.#owned.filter((each) => !each.isDisposed);
    this.#compactAt = Math.max(FIRST_COMPACTION, 2 * this.#owned.length);
  }

  /** Hands what `result` refers to on to the enclosing scope, and disposes the rest. */
  end(result?: unknown): void {
    this.#hasEnded = true;
    const survivors = reachableFrom(result);
    for (const value of this.#owned.splice(0)) {
      if (kept.has(value)) continue;
      if (survivors?.has(value)) this.parent?.add(value);
      else value.dispose();
    }
  }
}

function reachableFrom(root: unknown): Set<unknown> | undefined {
  const isObject = (value: unknown): value is object =>
    (typeof value === 'object' && value !== null && !ArrayBuffer.isView(value)) || typeof value === 'function';
  if (!isObject(root)) return undefined;
  const reached = new Set<object>([root]);
  for (const value of reached) {
    const children = value instanceof Map ? [...value].flat() : value instanceof Set ? value : Object.values(value);
    for (const child of children) {
      if (isObject(child)) reached.add(child);
    }
  }
  return reached;
}

/** The innermost scope whose callback is on the stack. */
let innermost: Scope | undefined;
/** Following scopes across `await` slows every promise in the process, so it starts with the first async scope. */
let asyncScopes: AsyncLocalStorage<Scope> | undefined;

export function followAsyncScopes(): void {
  if (asyncScopes !== undefined) return;
  const hooks = globalThis.process?.getBuiltinModule?.('node:async_hooks');
  asyncScopes = hooks && new hooks.AsyncLocalStorage();
}

export function currentScope(): Scope | undefined {
  return innermost ?? asyncScopes?.getStore();
}

/** Runs `callback` so that `owner` gets what it makes synchronously. */
export function runIn<T>(owner: Scope, callback: () => T): T {
  const outer = innermost;
  innermost = owner;
  try {
    return callback();
  } finally {
    innermost = outer;
  }
}

/** Runs `callback` so that no scope gets what it makes, also after an `await`. */
export function outsideScopes<T>(callback: () => T): T {
  const nobody = new Scope(undefined);
  nobody.end();
  return runIn(nobody, () => (asyncScopes ? asyncScopes.run(nobody, callback) : callback()));
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}

async function endAfter(owner: Scope, pending: PromiseLike<unknown>): Promise<unknown> {
  let result: unknown;
  try {
    result = await pending;
    return result;
  } finally {
    owner.end(result);
  }
}

/**
 * Runs `callback` and frees the tensors that it made, but for those in its result and those passed to `keep`.
 * Variables are never freed by a scope. If `callback` is async, the scope ends when its promise settles.
 */
export function scope<T>(callback: () => T): T {
  if (typeof callback !== 'function') throw invalidArgument('scope: expected a function.');
  const owner = new Scope(currentScope());
  if ((callback as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] === 'AsyncFunction') followAsyncScopes();
  let result: T;
  try {
    result = runIn(
      owner,
      asyncScopes ? () => (asyncScopes as AsyncLocalStorage<Scope>).run(owner, callback) : callback,
    );
  } catch (error) {
    owner.end();
    throw error;
  }
  if (isThenable(result)) {
    followAsyncScopes();
    return endAfter(owner, result) as T;
  }
  owner.end(result);
  return result;
}

/** Exempts a tensor from every scope. It lives until it is disposed or collected. */
export function keep<T extends Owned>(value: T): T {
  if (typeof value?.dispose !== 'function') throw invalidArgument('keep: expected a tensor.');
  kept.add(value);
  return value;
}
