// Branches and loops, whose functions are traced for what is known of their arguments at each node.

import { GraphContext, GraphFunction } from '@haft/backend-graph';
import type { PartialShape, ValueSpec } from '@haft/core';
import { coveringShape, invalidArgument, isOpaque, type Pausable, sameShape } from '@haft/core/internal';
import { isReferenceType, type Proto } from '../proto/index.js';
import { findAttr, functionsIn } from './attrs.js';
import { type FunctionName, functionAttr } from './decoded-graph.js';
import { Emitter, type Handle, Reference, type Value } from './emitter.js';
import { importCall, type Site } from './import-nodes.js';

/** Settling shapes traces a body several times, which nested loops multiply. Past these limits, shapes are unknown. */
const MOST_ATTEMPTS = 2;
const DEEPEST_LOOP_WITH_SHAPES = 2;

type Declared = readonly Proto<'ArgDef'>[];

/** A function in a trace that is still open. */
interface Draft {
  readonly graph: GraphContext;
  readonly parameters: readonly Handle[];
  readonly results: readonly Handle[];
}

function signatureOf({ frame }: Site, callee: FunctionName): Proto<'OpDef'> {
  return frame.graph.function(callee.name).signature;
}

/** A reference variable crosses into or out of a function as its resource if that is declared, or else as its value. */
function toHandles(emitter: Emitter, values: readonly Value[], declared: Declared): Handle[] {
  return values.map((value, index) =>
    value instanceof Reference && isReferenceType(declared[index]?.type) ? value.resource : emitter.read(value),
  );
}

function toValues(handles: readonly Handle[], declared: Declared): Value[] {
  return handles.map((handle, index) =>
    handle.dtype === 'resource' && isReferenceType(declared[index]?.type) ? new Reference(handle) : handle,
  );
}

/** Traces functions for one node, and frees what they hold when `use` returns. */
function* withDrafts<T>(
  site: Site,
  loopDepth: number,
  use: (trace: (callee: FunctionName, specs: readonly ValueSpec[]) => Pausable<Draft>) => Pausable<T>,
): Pausable<T> {
  const graphs: GraphContext[] = [];
  function* trace(callee: FunctionName, specs: readonly ValueSpec[]): Pausable<Draft> {
    const graph = new GraphContext(callee.name, { capturesValues: true });
    graphs.push(graph);
    const emitter = new Emitter(graph, site.emitter.resources, loopDepth);
    const { inputArg, outputArg } = signatureOf(site, callee);
    const parameters = specs.map((spec) => graph.addParameter(spec));
    const results = yield* importCall(emitter, site.frame, callee, toValues(parameters, inputArg));
    return { graph, parameters, results: toHandles(emitter, results, outputArg) };
  }
  try {
    return yield* use(trace);
  } finally {
    for (const graph of graphs) graph.release();
  }
}

/** The resources and large constants that any of the functions use. Each takes them all after its own arguments. */
function sharedCaptures(drafts: readonly Draft[]): Handle[] {
  return [...new Set(drafts.flatMap(({ graph }) => graph.captures))];
}

function finish({ graph, parameters, results }: Draft, captures: readonly Handle[]): GraphFunction {
  const all = [...parameters, ...captures].map((handle) => graph.capture(handle));
  const fn = graph.finalize(results);
  return new GraphFunction(fn.name, all, fn.nodes, fn.results);
}

export function importBranch(site: Site, [selector, ...inputs]: readonly Value[]): Pausable<Value[]> {
  const { emitter, node } = site;
  const isIf = node.op.endsWith('If');
  const callees = isIf
    ? [functionAttr(node, 'then_branch'), functionAttr(node, 'else_branch')]
    : functionsIn(findAttr(node.attr, 'branches'));
  if (selector === undefined || callees.length === 0) throw invalidArgument('it needs a condition and branches.');
  const { inputArg, outputArg } = signatureOf(site, callees[0]);
  const args = toHandles(emitter, inputs, inputArg);
  return withDrafts(site, emitter.loopDepth, function* (trace) {
    const drafts: Draft[] = [];
    for (const callee of callees) drafts.push(yield* trace(callee, args));
    const captures = sharedCaptures(drafts);
    const branches = drafts.map((draft) => finish(draft, captures));
    const attrs = isIf ? { then_branch: branches[0], else_branch: branches[1] } : { branches };
    return toValues(emitter.op(node.op, [emitter.read(selector), ...args, ...captures], attrs), outputArg);
  });
}

function covering(a: ValueSpec, b: ValueSpec): ValueSpec {
  const content = a.content && b.content && { ...a.content, shape: coveringShape(a.content.shape, b.content.shape) };
  return { dtype: a.dtype, shape: coveringShape(a.shape, b.shape), content };
}

function isSame(a: ValueSpec, b: ValueSpec): boolean {
  const same = (x: PartialShape | undefined, y: PartialShape | undefined): boolean =>
    x && y ? sameShape(x, y) : x === y;
  return same(a.shape, b.shape) && same(a.content?.shape, b.content?.shape);
}

function withoutShapes({ dtype, content }: ValueSpec): ValueSpec {
  return { dtype, shape: isOpaque(dtype) ? [] : null, content: content && { ...content, shape: null } };
}

export function importLoop(site: Site, inputs: readonly Value[]): Pausable<Value[]> {
  const { emitter, node } = site;
  const [condName, bodyName] = [functionAttr(node, 'cond'), functionAttr(node, 'body')];
  const { inputArg } = signatureOf(site, bodyName);
  const args = toHandles(emitter, inputs, inputArg);
  const loopDepth = emitter.loopDepth + 1;
  return withDrafts(site, loopDepth, function* (trace) {
    let specs: readonly ValueSpec[] = args;
    let body: Draft;
    // The shapes with which the body is traced have to cover those that it returns.
    for (let attempt = 1; ; attempt++) {
      const isLast = attempt > MOST_ATTEMPTS || loopDepth > DEEPEST_LOOP_WITH_SHAPES;
      if (isLast) specs = specs.map(withoutShapes);
      body = yield* trace(bodyName, specs);
      const { results } = body;
      const widened = specs.map((spec, index) => covering(spec, results[index] ?? spec));
      if (isLast || widened.every((spec, index) => isSame(spec, specs[index]))) break;
      specs = widened;
      body.graph.release();
    }
    const cond = yield* trace(condName, specs);
    const captures = sharedCaptures([cond, body]);
    const attrs = {
      cond: finish(cond, captures),
      body: finish({ ...body, results: [...body.results, ...captures] }, captures),
    };
    return toValues(emitter.op(node.op, [...args, ...captures], attrs).slice(0, args.length), inputArg);
  });
}
