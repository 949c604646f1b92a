// The linked form of a graph, which the passes change in place.

import type { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { type AttrEntries, type Attrs, entriesOf } from './attrs.js';

/** How deeply loops may nest, and how deeply conditionals may within one loop. It bounds the only recursion. */
export const MAX_NESTING = 64;

/** Ops that exist only during the rewrite. */
export const PARAMETER = '_Parameter';
const SINK = '_Sink';

export interface Edge {
  readonly from: Vertex;
  readonly port: number;
  /** The DataType, where a Switch or Enter that the value went through stated it. */
  readonly type?: number;
}

/** A vertex runs on one side of a predicate. With `both`, it stands for its first input if false, else its second. */
export interface Condition {
  readonly predicate: Edge;
  readonly side: 0 | 1 | 'both';
}

export interface Vertex {
  /** For a parameter, this is how the enclosing graph or function spells it. */
  name: string;
  op: string;
  attr: AttrEntries;
  inputs: readonly Edge[];
  controls: readonly Vertex[];
  /** Outermost first. */
  conditions: readonly Condition[];
  /** Where it, or the node that it was made for, stands in the file. The importer runs unordered effects that way. */
  position: number;
  /** The value, if it is a boolean that is the same in every run. */
  truth?: boolean;
}

export function vertex(
  name: string,
  op: string,
  inputs: readonly Edge[] = [],
  attrs: Attrs = {},
  controls: readonly Vertex[] = [],
): Vertex {
  return { name, op, attr: entriesOf(attrs), inputs, controls, conditions: [], position: 0 };
}

/** What a graph or function must give, as `inputs`, and must run, as `controls`. */
export function sinkOf(results: readonly Edge[], targets: readonly Vertex[] = []): Vertex {
  return vertex('', SINK, results, {}, targets);
}

export function become(target: Vertex, op: string, inputs: readonly Edge[], attrs: Attrs = {}): void {
  Object.assign(target, { op, inputs, attr: entriesOf(attrs) });
}

export function output(from: Vertex, port = 0): Edge {
  return { from, port };
}

export function nameOf({ from, port }: Edge): string {
  return from.op === PARAMETER ? from.name : `${from.name}:${port}`;
}

const REFERENCE_FORMS: ReadonlyMap<string, string> = new Map(
  ['Enter', 'Exit', 'Identity', 'Merge', 'NextIteration', 'Switch'].map((op) => [`Ref${op}`, op]),
);

/** The op, with no distinction between values and references to variables. */
export function kindOf({ op }: { readonly op: string }): string {
  return REFERENCE_FORMS.get(op) ?? op;
}

export function malformed(at: { readonly name: string; readonly op: string }, problem: string): StatusError {
  return invalidArgument(`the ${at.op} '${at.name}' ${problem}.`);
}

export function isBackEdge(to: Vertex, from: Vertex): boolean {
  return kindOf(to) === 'Merge' && kindOf(from) === 'NextIteration';
}

export function dependenciesOf({ inputs, controls, conditions }: Vertex): Vertex[] {
  return [...controls, ...inputs.map(({ from }) => from), ...conditions.map(({ predicate }) => predicate.from)];
}

export function replaceEdges(target: Vertex, replace: (edge: Edge) => Edge): void {
  target.inputs = target.inputs.map(replace);
  target.conditions = target.conditions.map(({ predicate, side }) => ({ predicate: replace(predicate), side }));
}

/** `root` and all that it needs, each after its dependencies, but for the edges that close loops. */
export function ordered(root: Vertex): Vertex[] {
  const order: Vertex[] = [];
  const isDone = new Map<Vertex, boolean>();
  const starts = [root];
  for (const start of starts) {
    const stack = [{ current: start, isLeaving: false }];
    for (let step = stack.pop(); step !== undefined; step = stack.pop()) {
      const { current, isLeaving } = step;
      if (isLeaving) {
        isDone.set(current, true);
        order.push(current);
      } else if (!isDone.has(current)) {
        isDone.set(current, false);
        stack.push({ current, isLeaving: true });
        for (const next of dependenciesOf(current).reverse()) {
          if (isBackEdge(current, next)) starts.push(next);
          else stack.push({ current: next, isLeaving: false });
        }
      } else if (!isDone.get(current)) {
        throw malformed(current, 'depends on itself, and not through a NextIteration and a Merge');
      }
    }
  }
  return order;
}

export function getOrAdd<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}
