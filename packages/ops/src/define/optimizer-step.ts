// Shorthand for the ops that apply a gradient to a variable.

import type { Node } from '@haft/compiler';
import type { Attrs, DType, ImmediateExecutionTensorHandle } from '@haft/core';
import { formatType, invalidArgument, numbersOf, sameShape, VariableResource } from '@haft/core/internal';
import { buildOps, type OpBuilder } from '../gradients/op-builder.js';
import { type AttrSpec, attr, FLOATS, INEXACT } from './attr.js';
import type { Lowering } from './lowering.js';
import { defineOp, type Handle, type OpDef, type Operand } from './op-def.js';
import { mergeDim, mergeDims, requireMinRank, requireRank } from './shapes.js';

interface StepSpec<Slot extends string, Name extends string, Flag extends string> {
  /** The variables, which all have the gradient's shape. */
  readonly slots: readonly Slot[];
  /** The other inputs: the gradient, and scalars. */
  readonly operands: readonly Name[];
  readonly flags?: Readonly<Record<Flag, AttrSpec<boolean>>>;
  /** Compares values, and so takes no complex numbers. */
  readonly isOrdered?: boolean;
  update(p: Lowering, x: Readonly<Record<Slot | Name, Node>>, flags: Record<Flag, boolean>): Record<Slot, Node>;
}

function isGradient(name: string): boolean {
  return name === 'grad' || name === 'delta';
}

function requireScalars(inputs: Readonly<Record<string, Operand>>): void {
  for (const [name, operand] of Object.entries(inputs)) {
    if (operand.dtype !== 'resource' && !isGradient(name) && name !== 'indices') requireRank(operand, 0);
  }
}

export function denseStep<Slot extends string, Name extends string, Flag extends string = never>(
  name: string,
  { slots, operands, flags, isOrdered, update }: StepSpec<Slot, Name, Flag>,
): OpDef {
  const inputs: Record<string, string> = Object.fromEntries([
    ...slots.map((slot) => [slot, 'resource']),
    ...operands.map((operand) => [operand, 'T']),
  ]);
  return defineOp(name, {
    inputs,
    outputs: {},
    attrs: { T: attr.type(isOrdered ? FLOATS : INEXACT), use_locking: attr.bool(false), ...flags },
    isStateful: true,
    shapes(given) {
      requireScalars(given);
      return [];
    },
    lower(p, given, attrs) {
      const dtype = attrs.T as DType;
      const gradient = given[operands.find(isGradient) as Name];
      const values = { ...given } as Record<string, Node>;
      for (const slot of slots) {
        values[slot] = p.widen(p.read(given[slot], dtype));
        mergeDims(values[slot].shape, gradient.shape, `the shapes of ${slot} and of the gradient`);
      }
      const next = update(p, values as Record<Slot | Name, Node>, attrs as unknown as Record<Flag, boolean>);
      for (const slot of slots) p.write(given[slot], p.cast(next[slot], dtype));
      return [];
    },
    gradient: null,
  });
}

/** Positions in `indices`: first those of each index's first occurrence, then of its second, and so on. */
function roundsWithoutRepeats(indices: readonly number[]): number[][] {
  const rounds: number[][] = [];
  const occurrences = new Map<number, number>();
  for (const [position, index] of indices.entries()) {
    const round = occurrences.get(index) ?? 0;
    occurrences.set(index, round + 1);
    rounds[round] ??= [];
    rounds[round].push(position);
  }
  return rounds;
}

/** Throws before any row has changed, unless every slot has the rows that `grad` and `indices` speak of. */
function checkRows(slots: readonly ImmediateExecutionTensorHandle[], grad: Handle, indices: readonly number[]): void {
  const values = slots.map(({ payload }) => {
    if (payload instanceof VariableResource) return payload.value;
    throw invalidArgument('the resource is not a variable.');
  });
  const rows = values[0].shape[0];
  const expected = { dtype: grad.dtype, shape: [rows ?? null, ...(grad.shape ?? []).slice(1)] };
  const misfit = values.find((value) => value.dtype !== expected.dtype || !sameShape(value.shape, expected.shape));
  if (misfit) throw invalidArgument(`each variable must hold ${formatType(expected)}, not ${formatType(misfit)}.`);
  const stray = indices.find((index) => index < 0 || index >= rows);
  if (stray !== undefined) throw invalidArgument(`index ${stray} is not in [0, ${rows}).`);
}

/** Runs the dense step on copies of some rows, and puts them back. */
function stepRows(g: OpBuilder, dense: OpDef, inputs: Readonly<Record<string, Handle>>, attrs: Attrs): void {
  const { indices, grad } = inputs;
  const { dtype, shape } = grad;
  const copies = new Map<Handle, Handle>();
  const operands = Object.keys(dense.inputs).map((name) => {
    if (inputs[name].dtype !== 'resource') return inputs[name];
    const copy = g.op('VarHandleOp', [], { dtype, shape });
    g.ops('AssignVariableOp', [copy, g.op('ResourceGather', [inputs[name], indices], { dtype })]);
    copies.set(inputs[name], copy);
    return copy;
  });
  g.ops(dense.name, operands, attrs);
  for (const [slot, copy] of copies) {
    g.ops('ResourceScatterUpdate', [slot, indices, g.op('ReadVariableOp', [copy], { dtype })]);
  }
}

/** The form of a step that updates only the rows at `indices`. A row that is named twice takes two steps, in order. */
export function sparseStep(dense: OpDef): OpDef {
  const inputs: Record<string, string> = {};
  for (const [name, type] of Object.entries(dense.inputs)) {
    inputs[name] = type as string;
    if (isGradient(name)) inputs.indices = 'Tindices';
  }
  return defineOp(dense.name.replace('Apply', 'SparseApply'), {
    inputs,
    outputs: {},
    attrs: { ...dense.attrs, Tindices: attr.index() },
    isStateful: true,
    shapes(given) {
      requireScalars(given);
      requireRank(given.indices, 1);
      requireMinRank(given.grad, 1);
      mergeDim(given.indices.shape[0], given.grad.shape[0], 'the lengths of indices and grad');
      return [];
    },
    *run(host, given, attrs) {
      const indices = numbersOf(yield given.indices);
      const slots = Object.values(given).filter((input) => input.dtype === 'resource');
      checkRows(slots, given.grad, indices);
      const rounds = roundsWithoutRepeats(indices);
      for (const positions of rounds) {
        buildOps(host.context, (g) => {
          const picked = (x: Handle): Handle =>
            rounds.length === 1 ? x : g.op('GatherV2', [x, g.ints(positions), g.size(0)]);
          stepRows(g, dense, { ...given, indices: picked(given.indices), grad: picked(given.grad) }, attrs as Attrs);
          return [];
        });
      }
      return [];
    },
    gradient: null,
  });
}
