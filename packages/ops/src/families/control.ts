// Branches and loops. Each is as stateful as its functions, so the stateless spellings are the same ops.

import type { AbstractFunction, ImmediateExecutionTensorHandle, TensorSpec, ValueSpec } from '@haft/core';
import { coveringSpec, decodeNumbers, formatType, unrefAll } from '@haft/core/internal';
import {
  attr,
  defineOp,
  type Host,
  invalidArgument,
  mixedList,
  type OpDef,
  type OutputShape,
  requireRank,
  type Steps,
} from '../define/index.js';
import { recordBranches } from '../gradients/branches.js';
import { recordLoop } from '../gradients/loop.js';
import { checkArguments } from './call.js';
import { readInt } from './list.js';

type Value = ImmediateExecutionTensorHandle;

/** A scalar is true unless it is zero or the empty string. Any other tensor is true unless it has no elements. */
function* isTrue(condition: Value): Steps<boolean> {
  if (condition.numDims > 0) return condition.numElements > 0;
  const value = yield condition;
  return Array.isArray(value.data) ? value.data[0].length > 0 : decodeNumbers(value).some((part) => Number(part) !== 0);
}

/** The type of values that come from any one of several sources. */
function coveringTypes(sources: readonly (readonly ValueSpec[])[], what: string): OutputShape[] {
  const [first, ...others] = sources;
  const different = others.find(
    (specs) => specs.map(({ dtype }) => dtype).join() !== first.map(({ dtype }) => dtype).join(),
  );
  if (different !== undefined) {
    const [a, b] = [first, different].map((specs) => specs.map(formatType).join(', '));
    throw invalidArgument(`${what} differ in number or dtype: (${a}) and (${b}).`);
  }
  return first.map((spec, index) => {
    const { shape, content } = others.reduce((covered, specs) => coveringSpec(covered, specs[index]), spec);
    return { shape, content };
  });
}

function branchTypes(branches: readonly AbstractFunction[], args: readonly TensorSpec[]): OutputShape[] {
  if (branches.length === 0) throw invalidArgument('it needs at least one branch.');
  for (const branch of branches) checkArguments(branch, args);
  const results = branches.map((branch) => branch.outputs);
  return coveringTypes(results, 'the results of the branches');
}

const branchAttrs = { Tin: attr.types(), Tout: attr.types(), output_shapes: attr.shapes([]) };

function dtypesOf(fn: AbstractFunction | undefined): ValueSpec['dtype'][] {
  return fn?.outputs.map((output) => output.dtype) ?? [];
}

function ifOp(name: string): OpDef {
  return defineOp(name, {
    inputs: { cond: 'Tcond', input: mixedList('Tin') },
    outputs: { output: mixedList('Tout') },
    attrs: { Tcond: attr.type(), then_branch: attr.func(), else_branch: attr.func(), ...branchAttrs },
    completeAttrs(attrs) {
      attrs.Tout = dtypesOf(attrs.then_branch);
    },
    partialShapes: ({ input }, { then_branch, else_branch }) => branchTypes([then_branch, else_branch], input),
    *run(host, { cond, input }, { then_branch, else_branch }) {
      return yield* host.call((yield* isTrue(cond)) ? then_branch : else_branch, input);
    },
    record: (request) =>
      recordBranches(
        request,
        [request.attrs.then_branch, request.attrs.else_branch],
        (g, inputs, [then_branch, else_branch]) => g.ops(name, inputs, { then_branch, else_branch }),
      ),
  });
}

export const If = ifOp('If');
export const StatelessIf = ifOp('StatelessIf');

/** An index out of range picks the last branch. */
function caseOp(name: string): OpDef {
  return defineOp(name, {
    inputs: { branch_index: 'int32', input: mixedList('Tin') },
    outputs: { output: mixedList('Tout') },
    attrs: { branches: attr.funcs(), ...branchAttrs },
    completeAttrs(attrs) {
      attrs.Tout = dtypesOf(attrs.branches?.[0]);
    },
    partialShapes({ branch_index, input }, { branches }) {
      requireRank(branch_index, 0);
      return branchTypes(branches, input);
    },
    *run(host, { branch_index, input }, { branches }) {
      return yield* host.call(branches[yield* readInt(branch_index)] ?? branches[branches.length - 1], input);
    },
    record: (request) =>
      recordBranches(request, request.attrs.branches, (g, inputs, branches) => g.ops(name, inputs, { branches })),
  });
}

export const Case = caseOp('Case');
export const StatelessCase = caseOp('StatelessCase');

function* holds(host: Host, cond: AbstractFunction, state: readonly Value[]): Steps<boolean> {
  const [condition] = yield* host.call(cond, state);
  try {
    return yield* isTrue(condition);
  } finally {
    condition.unref();
  }
}

function whileOp(name: string): OpDef {
  return defineOp(name, {
    inputs: { input: mixedList('T') },
    outputs: { output: mixedList('T') },
    attrs: {
      T: attr.types(),
      cond: attr.func(),
      body: attr.func(),
      output_shapes: attr.shapes([]),
      parallel_iterations: attr.int(10),
    },
    partialShapes({ input }, { cond, body }) {
      checkArguments(cond, input);
      checkArguments(body, input);
      if (cond.outputs.length !== 1) throw invalidArgument(`cond must give one result, not ${cond.outputs.length}.`);
      return coveringTypes([input, body.outputs], 'the loop variables and the results of the body');
    },
    *run(host, { input }, { cond, body }) {
      let state = input.map((value) => value.ref());
      try {
        while (yield* holds(host, cond, state)) {
          const previous = state;
          state = yield* host.call(body, previous);
          unrefAll(previous);
        }
        return state.splice(0);
      } finally {
        unrefAll(state);
      }
    },
    record: recordLoop,
  });
}

export const While = whileOp('While');
export const StatelessWhile = whileOp('StatelessWhile');
