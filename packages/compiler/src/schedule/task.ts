// Kernels before memory is planned: they name values, where the finished schedule has slots.
//
// A value is a node that owns bytes, so never a `reshape`.

import type { DType } from '@haft/core';
import { dtypeSize } from '@haft/core/internal';
import type { Walk } from '../layout.js';
import { storageOf } from '../nodes.js';
import type { Node } from '../program.js';
import type { RowsKernel } from './rows/types.js';
import type { Slot } from './types.js';

/** How an elementwise node reads one operand. Equal accesses are one object. */
export interface Access {
  readonly value: Node;
  /** Differs from the value's own after a bitcast. */
  readonly dtype: DType;
  /** Coalesced. Absent when the whole value is read in order. */
  readonly walk?: Walk;
}

export interface Member {
  readonly node: Node;
  readonly operands: readonly Access[];
}

/** Elementwise nodes with one element count, which become a Region. */
export interface Group {
  readonly count: number;
  /** See `mergeCuts`. */
  cuts: readonly number[];
  /** Each before its operands: a group grows backwards from its last node. */
  readonly members: Member[];
  /** The operands that no member computes. */
  readonly loads: Set<Access>;
  /** The members that are needed outside the group. */
  readonly stores: Node[];
}

/** Several tasks as one kernel. */
export interface Compound {
  readonly reads: ReadonlySet<Node>;
  readonly writes: readonly Node[];
  canOverwrite(read: Node, written: Node): boolean;
  kernel(slotOf: (value: Node) => Slot): RowsKernel;
}

/** A primitive, a group, a primitive with a group as its epilogue, or a compound. */
export interface Task {
  /** The place in the program of its last node. Running tasks in this order is always valid. */
  readonly position: number;
  primitive?: Node;
  readonly group?: Group;
  readonly compound?: Compound;
}

/** The values that a task reads from memory. An epilogue's product is not one: it is made on the way. */
export function readsOf({ primitive, group, compound }: Task): Set<Node> {
  const reads = new Set(compound?.reads ?? primitive?.operands.map(storageOf));
  for (const { value } of group?.loads ?? []) {
    if (value !== primitive) reads.add(value);
  }
  return reads;
}

export function writesOf({ primitive, group, compound }: Task): readonly Node[] {
  return compound?.writes ?? group?.stores ?? (primitive === undefined ? [] : [primitive]);
}

/** Whether a task that reads `read` is still right if it writes `written` over the same bytes. */
export function canOverwrite({ primitive, group, compound }: Task, read: Node, written: Node): boolean {
  if (compound !== undefined) return compound.canOverwrite(read, written);
  if (primitive !== undefined) {
    return primitive.primitive === 'scatter' && primitive.operands.map(storageOf).lastIndexOf(read) === 0;
  }
  const isInStep = ({ dtype, walk }: Access): boolean =>
    walk === undefined && dtypeSize(dtype) === dtypeSize(written.dtype);
  return [...(group?.loads ?? [])].every((load) => load.value !== read || isInStep(load));
}
