import type { AbstractFunction } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { findOp } from '@haft/ops/internal';

/** Functions by name. It holds a reference to each, until every registration has been removed. */
export class FunctionRegistry {
  readonly #entries = new Map<string, { readonly fn: AbstractFunction; count: number }>();

  add(fn: AbstractFunction): void {
    if (findOp(fn.name) !== undefined) throw invalidArgument(`A function cannot take the name of the op ${fn.name}.`);
    const entry = this.#entries.get(fn.name);
    if (entry === undefined) this.#entries.set(fn.name, { fn: fn.ref(), count: 1 });
    else if (entry.fn.hasSameBody(fn)) entry.count++;
    else throw invalidArgument(`A different function named '${fn.name}' is already registered.`);
  }

  remove(name: string): void {
    const entry = this.#entries.get(name);
    if (entry === undefined) throw invalidArgument(`No function named '${name}' is registered.`);
    if (--entry.count > 0) return;
    this.#entries.delete(name);
    entry.fn.unref();
  }

  find(name: string): AbstractFunction | undefined {
    return this.#entries.get(name)?.fn;
  }

  clear(): void {
    for (const { fn } of this.#entries.values()) fn.unref();
    this.#entries.clear();
  }
}
