// StableHLO has only tensors of fixed shape. A tensor list becomes its length, and its elements stacked in a tensor
// with room for as many as there can be. A list of lists is the same again, with a further leading axis on both.

import { sameValue } from '@haft/backend-graph/internal';
import type { Node } from '@haft/compiler';
import { type Shape, StatusError, type TensorType } from '@haft/core';
import { formatType, sameShape } from '@haft/core/internal';
import { isTrackable } from '@haft/ops/internal';
import type { ModuleLowering } from './module-lowering.js';

/** Says that a shape depends on something that is known only when the module runs. Unrolling a loop may help. */
export class NotStatic extends StatusError {
  constructor(message: string) {
    super('UNIMPLEMENTED', message);
  }
}

export interface ListForm {
  /** The room that there is. */
  readonly capacity: number;
  /** The most that the length can be. */
  readonly bound: number;
  /** Absent until an element has been set or its shape declared. */
  readonly element: Form | undefined;
}

/** All that is fixed about a value. */
export type Form = TensorType | ListForm;

export class List {
  constructor(
    readonly form: ListForm,
    readonly length: Node,
    readonly items: Lowered | undefined,
  ) {}
}

export type Lowered = Node | List;

const LENGTH: TensorType = { dtype: 'int32', shape: [] };

export function isListForm(form: Form): form is ListForm {
  return 'capacity' in form;
}

export function formOf(value: Lowered): Form {
  return value instanceof List ? value.form : { dtype: value.dtype, shape: value.shape };
}

export function leavesOf(value: Lowered | undefined): Node[] {
  if (value === undefined) return [];
  return value instanceof List ? [value.length, ...leavesOf(value.items)] : [value];
}

/** Visits the leaves in the order of `leavesOf`. */
export function mapLeaves(value: Lowered, replace: (leaf: Node) => Node): Lowered {
  if (!(value instanceof List)) return replace(value);
  return new List(value.form, replace(value.length), value.items && mapLeaves(value.items, replace));
}

/** The least form that holds the values of both. `subject` names those in the message if there is none. */
export function cover(a: Form, b: Form, subject: string): Form {
  if (isListForm(a) && isListForm(b)) {
    const element = a.element && b.element ? cover(a.element, b.element, subject) : (a.element ?? b.element);
    return { capacity: Math.max(a.capacity, b.capacity), bound: Math.max(a.bound, b.bound), element };
  }
  if (!isListForm(a) && !isListForm(b) && a.dtype === b.dtype && sameShape(a.shape, b.shape)) return a;
  const [first, second] = [a, b].map((form) => (isListForm(form) ? 'a list' : formatType(form)));
  throw new NotStatic(`${subject} are ${first} and ${second}, but in StableHLO they must have one shape.`);
}

/** The value in a form that covers its own. What it lacks is zeros. */
export function conform(p: ModuleLowering, value: Lowered | undefined, form: Form, leading: Shape = []): Lowered {
  if (isListForm(form)) {
    const list = value as List | undefined;
    const items = form.element && conform(p, list?.items, form.element, [...leading, form.capacity]);
    return new List(form, conform(p, list?.length, LENGTH, leading) as Node, items);
  }
  const [tensor, shape] = [value as Node | undefined, [...leading, ...form.shape]];
  if (tensor === undefined) return p.zeros(shape, form.dtype);
  const origin = shape.map(() => 0);
  return sameShape(tensor.shape, shape) ? tensor : p.pad(tensor, p.zeros([], form.dtype), shape, origin);
}

/** Whether the two are sure to be equal. Sizes that were computed twice count, so that they stay known. */
export function isSame(p: ModuleLowering, a: Lowered | undefined, b: Lowered | undefined): boolean {
  if (a === b) return true;
  if (a === undefined || b === undefined || a instanceof List || b instanceof List) return false;
  const value = isTrackable(a) && sameShape(a.shape, b.shape) ? p.fixedValue(a) : undefined;
  return value !== undefined && sameValue(value.data, p.fixedValue(b)?.data);
}
