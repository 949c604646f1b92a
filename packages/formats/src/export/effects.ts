// Haft runs stateful ops in the order of the trace. TensorFlow keeps only the order that edges spell out.

import { isStateful, RecordedFunction } from '@haft/backend-graph/internal';
import type { BoundOp } from '@haft/ops/internal';

const READS = /^(ReadVariableOp|ResourceGather(Nd)?|VariableShape|VarIsInitializedOp|LookupTable(Find|Size|Export)V2)$/;

/** The functions that an op runs. A custom gradient is not among them. */
export function functionsOf({ attrs }: BoundOp): RecordedFunction[] {
  const values = Object.entries(attrs).flatMap(([name, value]) => (name.startsWith('_') ? [] : value));
  return values.filter((value) => value instanceof RecordedFunction);
}

/** Whether `test` holds of `op`, or of an op in the functions that it runs. */
export function someOp(op: BoundOp, test: (op: BoundOp) => boolean): boolean {
  return test(op) || functionsOf(op).some((fn) => fn.nodes.some((node) => someOp(node.op, test)));
}

function changesState(op: BoundOp): boolean {
  return someOp(op, ({ def }) => def.isStateful === true && !READS.test(def.name));
}

/** Reads run in any order among themselves, and all else in the order in which it is added. */
export class EffectOrder {
  #lastWrite: string[] = [];
  #readsSince: string[] = [];

  /** The nodes that have to run before the next one. */
  add(op: BoundOp, name: string): string[] {
    if (!isStateful(op)) return [];
    if (!changesState(op)) {
      this.#readsSince.push(name);
      return this.#lastWrite;
    }
    const earlier = this.last;
    [this.#lastWrite, this.#readsSince] = [[name], []];
    return earlier;
  }

  /** Once these have run, every node so far has. */
  get last(): string[] {
    return [...this.#lastWrite, ...this.#readsSince];
  }
}
