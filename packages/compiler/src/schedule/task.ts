// Kernels before memory is planned: they name values, where the finished schedule has slots.
//
// A value is a node that owns bytes, so never a `reshape`.

import type { DType } from '@haft/core';
import { dtypeSize } from '@haft/core/internal';
import type { Walk } from '../layout.js';
import { storageOf } from '../nodes.js';
import type { Node } from '../program.js';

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

/** A primitive, a group, or a primitive with a group as its epilogue. */
export interface Task {
  /** The place in the program of its last node. Running tasks in this order is always valid. */
  readonly position: number;
  primitive?: Node;
  readonly group?: Group;
}

/** The values that a task reads from memory. An epilogue's product is not one: it is made on the way. */
export function readsOf({ primitive, group }: Task): Set<Node> {
  const reads = new Set(primitive?.operands.map(storageOf));
  for (const { value } of group?.loads ?? []) {
    if (value !== primitive) reads.add(value);
  }
  return reads;
}

export function writesOf({ primitive, group }: Task): readonly Node[] {
  return group?.stores ?? (primitive === undefined ? [] : [primitive]);
}

/** Whether a task that reads `read` is still right if it writes `written` over the same bytes. */
export function canOverwrite({ primitive, group }: Task, read: Node, written: Node): boolean {
  if (primitive !== undefined) {
    return primitive.primitive === 'scatter' && primitive.operands.map(storageOf).lastIndexOf(read) === 0;
  }
  const isInStep = ({ dtype, walk }: Access): boolean =>
    walk === undefined && dtypeSize(dtype) === dtypeSize(written.dtype);
  return [...(group?.loads ?? [])].every((load) => load.value !== read || isInStep(load));
}
