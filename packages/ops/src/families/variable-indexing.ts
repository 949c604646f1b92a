// Reading and updating some rows of a variable, at the cost of those rows alone.

import type { Dims, DType } from '@haft/core';
import { elementCount, isComplex, isHalf, isInteger, isUnsigned } from '@haft/core/internal';
import {
  attr,
  DATA,
  defineOp,
  type Handle,
  invalidArgument,
  type Lowering,
  mergeDims,
  type Node,
  NUMBERS,
  type OpBuilder,
  type OpDef,
  REALS,
  requireMinRank,
} from '../define/index.js';
import { gatherGradient } from './gather.js';
import { badIndicesPolicy, checkUpdates, flatten, gatherNd, pickedShape } from './scatter.js';

type Update = 'replace' | 'add' | 'sub' | 'mul' | 'div' | 'min' | 'max';

function dtypesFor(update: Update): readonly DType[] {
  if (update === 'replace') return DATA;
  return update === 'min' || update === 'max' ? REALS : NUMBERS;
}

/** The shape of the slices that indices of `depth` coordinates pick. */
function sliceShape(held: Dims, depth: number): Dims {
  if (depth <= held.length) return held.slice(depth);
  throw invalidArgument(`the variable must be of rank ${depth} or more, not ${held.length}.`);
}

/** Only its shape is used, so nothing is copied. */
function heldValue(g: OpBuilder, resource: Handle, dtype: DType): Handle {
  return g.op('ReadVariableOp', [resource], { dtype });
}

export const ResourceGather = defineOp('ResourceGather', {
  inputs: { resource: 'resource', indices: 'Tindices' },
  outputs: { output: 'dtype' },
  attrs: {
    batch_dims: attr.int(0, { min: 0 }),
    validate_indices: attr.bool(true),
    dtype: attr.type(),
    Tindices: attr.index(),
  },
  isStateful: true,
  shapes({ resource, indices }, { batch_dims }) {
    requireMinRank(indices, batch_dims);
    const held = resource.content?.shape;
    if (!held) return [null];
    const slice = sliceShape(held, batch_dims + 1);
    const batch = mergeDims(held.slice(0, batch_dims), indices.shape.slice(0, batch_dims), 'the batch shapes');
    return [[...batch, ...indices.shape.slice(batch_dims), ...slice]];
  },
  lower(p, { resource, indices }, { dtype, batch_dims }) {
    const held = p.read(resource, dtype);
    p.checkIndices(indices, held.shape[batch_dims]);
    return [p.gather(held, indices, batch_dims, batch_dims)];
  },
  gradient: (g, { inputs: { resource, indices }, attrs: { dtype, batch_dims }, dy }) => ({
    resource: gatherGradient(g, heldValue(g, resource, dtype), indices, batch_dims, batch_dims, dy),
  }),
});

export const ResourceGatherNd = defineOp('ResourceGatherNd', {
  inputs: { resource: 'resource', indices: 'Tindices' },
  outputs: { output: 'dtype' },
  attrs: { dtype: attr.type(), Tindices: attr.index() },
  isStateful: true,
  shapes: ({ resource, indices }) => [pickedShape(resource.content?.shape ?? null, indices)],
  lower: (p, { resource, indices }, { dtype }) => [gatherNd(p, p.read(resource, dtype), indices)],
  gradient: (g, { inputs: { resource, indices }, attrs, dy }) => ({
    resource: g.op('ScatterNd', [indices, dy, g.shape(heldValue(g, resource, attrs.dtype), indices.dtype)]),
  }),
});

/** Combines each of `updates` with those before it that have the same row, in log n rounds. `rows` is sorted. */
function runningTotals(p: Lowering, combine: 'add' | 'mul' | 'min' | 'max', rows: Node, updates: Node): Node {
  const [count] = rows.shape;
  let totals = updates;
  for (let distance = 1; distance < count; distance *= 2) {
    const earlier = p.sub(p.iota([count]), distance);
    const isSameRow = p.and(p.greaterEqual(earlier, 0), p.equal(p.gather(rows, earlier, 0), rows));
    totals = p.select(
      p.reshape(isSameRow, [count, 1]),
      p.binary(combine, totals, p.gather(totals, earlier, 0)),
      totals,
    );
  }
  return totals;
}

/** For what the scatter primitive cannot combine: computes the new rows apart, and puts them in place. */
function replaceRows(p: Lowering, update: Exclude<Update, 'replace'>, table: Node, rows: Node, updates: Node): Node {
  const { dtype } = table;
  // A product of integer divisors needs room.
  const widen = (x: Node): Node => (isInteger(dtype) ? p.cast(x, isUnsigned(dtype) ? 'uint64' : 'int64') : p.widen(x));
  const order = p.argSort(rows, false);
  const sorted = p.gather(rows, order, 0);
  const combine = update === 'sub' ? 'add' : update === 'div' ? 'mul' : update;
  const totals = runningTotals(p, combine, sorted, widen(p.gather(updates, order, 0)));
  // Of the updates to one row the last stays, and it has the whole total.
  return p.scatter(
    'replace',
    table,
    sorted,
    p.cast(p.binary(update, widen(p.gather(table, sorted, 0)), totals), dtype),
  );
}

/** `updates` has a slice of `table` for each of `rows`, or is a scalar. */
function scatterRows(p: Lowering, update: Update, table: Node, rows: Node, updates: Node): Node {
  const [count, width] = [elementCount(rows.shape), elementCount(table.shape.slice(1))];
  const base = p.reshape(table, [table.shape[0], width]);
  const targets = p.reshape(rows, [count]);
  const values =
    updates.shape.length === 0 ? p.broadcastTo(updates, [count, width]) : p.reshape(updates, [count, width]);
  if (update === 'replace') return p.scatter(update, base, targets, values);
  if (update === 'div' && isInteger(table.dtype)) p.check(p.equal(values, 0), 'updates must not contain 0.');
  if (update === 'div' || isHalf(table.dtype) || (update === 'mul' && isComplex(table.dtype))) {
    return replaceRows(p, update, base, targets, values);
  }
  return update === 'sub' ? p.scatter('add', base, targets, p.neg(values)) : p.scatter(update, base, targets, values);
}

function scatterOp(name: string, update: Update): OpDef {
  return defineOp(name, {
    inputs: { resource: 'resource', indices: 'Tindices', updates: 'dtype' },
    outputs: {},
    attrs: { dtype: attr.type(dtypesFor(update)), Tindices: attr.index() },
    isStateful: true,
    shapes({ resource, indices, updates }) {
      const slice = resource.content?.shape && sliceShape(resource.content.shape, 1);
      if (slice && updates.shape.length > 0) {
        mergeDims(updates.shape, [...indices.shape, ...slice], 'the shapes of updates and of the rows picked');
      }
      return [];
    },
    keepsHalves: true,
    lower(p, { resource, indices, updates }, { dtype }) {
      const held = p.read(resource, dtype);
      p.checkIndices(indices, held.shape[0]);
      p.write(resource, p.reshape(scatterRows(p, update, held, indices, updates), held.shape));
      return [];
    },
    gradient: null,
  });
}

export const ResourceScatterUpdate = scatterOp('ResourceScatterUpdate', 'replace');
export const ResourceScatterAdd = scatterOp('ResourceScatterAdd', 'add');
export const ResourceScatterSub = scatterOp('ResourceScatterSub', 'sub');
export const ResourceScatterMul = scatterOp('ResourceScatterMul', 'mul');
export const ResourceScatterDiv = scatterOp('ResourceScatterDiv', 'div');
export const ResourceScatterMin = scatterOp('ResourceScatterMin', 'min');
export const ResourceScatterMax = scatterOp('ResourceScatterMax', 'max');

function scatterNdOp(name: string, update: Update): OpDef {
  return defineOp(name, {
    inputs: { ref: 'resource', indices: 'Tindices', updates: 'T' },
    outputs: {},
    attrs: {
      T: attr.type(dtypesFor(update)),
      Tindices: attr.index(),
      use_locking: attr.bool(true),
      bad_indices_policy: badIndicesPolicy,
    },
    isStateful: true,
    shapes({ ref, indices, updates }) {
      checkUpdates(ref.content?.shape ?? null, indices, updates);
      return [];
    },
    keepsHalves: true,
    lower(p, { ref, indices, updates }, { T, bad_indices_policy }) {
      const held = p.read(ref, T);
      const [table, rows] = flatten(p, held, indices, bad_indices_policy);
      p.write(ref, p.reshape(scatterRows(p, update, table, rows, updates), held.shape));
      return [];
    },
    gradient: null,
  });
}

export const ResourceScatterNdUpdate = scatterNdOp('ResourceScatterNdUpdate', 'replace');
export const ResourceScatterNdAdd = scatterNdOp('ResourceScatterNdAdd', 'add');
export const ResourceScatterNdSub = scatterNdOp('ResourceScatterNdSub', 'sub');
export const ResourceScatterNdMin = scatterNdOp('ResourceScatterNdMin', 'min');
export const ResourceScatterNdMax = scatterNdOp('ResourceScatterNdMax', 'max');
