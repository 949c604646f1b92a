// Finds the modules and variables in a module's fields.

import { invalidArgument } from '@haft/core/internal';
import { Variable } from '@haft/tensor';
import { isPlainObject, refuseAnotherCopy } from '@haft/tensor/internal';
import { Module } from './module.js';

export interface Members {
  /** Parents come before their children. The root's path is empty. */
  readonly modules: Map<string, Module>;
  readonly variables: Map<string, Variable>;
}

function childrenOf(value: object): Iterable<readonly [unknown, unknown]> {
  if (value instanceof Map) return value;
  if (value instanceof Set) return [...value].entries();
  return value instanceof Module || Array.isArray(value) || isPlainObject(value) ? Object.entries(value) : [];
}

/** What is reached by two paths is listed under the first. */
export function membersOf(root: Module): Members {
  const members: Members = { modules: new Map(), variables: new Map() };
  const seen = new Set<object>();
  function add<T>(found: Map<string, T>, name: string, member: T): void {
    if (found.has(name)) throw invalidArgument(`Two members of ${root.constructor.name} have the path '${name}'.`);
    found.set(name, member);
  }
  function visit(value: unknown, path: readonly unknown[]): void {
    if (typeof value !== 'object' || value === null || seen.has(value)) return;
    seen.add(value);
    refuseAnotherCopy(value);
    if (value instanceof Variable) add(members.variables, path.join('.'), value);
    if (value instanceof Module) add(members.modules, path.join('.'), value);
    for (const [key, child] of childrenOf(value)) visit(child, [...path, key]);
  }
  visit(root, []);
  return members;
}
