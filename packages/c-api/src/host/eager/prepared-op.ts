// An eager op whose attributes have been checked. They settle every dtype, so only shapes and values vary between runs.

import type { DType, ImmediateExecutionTensorHandle as Handle, ImmediateExecutionContext } from '@haft/core';
import { executeOp, invalidArgument, isOpaque } from '@haft/core/internal';
import {
  attrsFor,
  createProto,
  DecodedGraph,
  functionsIn,
  GRAPH_VERSIONS,
  importCut,
  isAnonymous,
  isVariable,
  NO_BINDINGS,
  type NodeDef,
  type Proto,
  type Resources,
  resourceKey,
  textAttr,
  toDType,
  toEntries,
  toMap,
  translate,
} from '@haft/formats/internal';
import { bind, findOp, type OpDef } from '@haft/ops/internal';
import type { AttrMap } from '../attrs.js';
import { completeAttrs, type Declaration, missingAttr, typesOf } from '../declarations.js';
import type { FunctionLibrary } from '../library.js';

/** Borrows the inputs; the outputs are the caller's. */
type Run = (context: ImmediateExecutionContext, inputs: readonly Handle[]) => Handle[];

export interface PreparedOp {
  readonly name: string;
  readonly inputs: readonly DType[];
  readonly outputs: readonly DType[];
  readonly isStateful: boolean;
  readonly callsFunctions: boolean;
  readonly run: Run;
}

interface Scope {
  readonly library: FunctionLibrary;
  readonly resources: Resources;
}

type Body = Pick<PreparedOp, 'isStateful' | 'run'>;

/** Besides the op table's, these are the ops that the importer of graphs does by itself. */
export function isEagerOp(name: string): boolean {
  return findOp(name) !== undefined || /^(constant|identity|placeholder)$/.test(translate(name)?.kind ?? '');
}

/** As in TensorFlow, a missing type of an input is INVALID_ARGUMENT, and any other missing attribute NOT_FOUND. */
function checkRequired({ name: op, inputArg, attr }: Declaration, attrs: AttrMap): void {
  const untyped = inputArg.find(({ typeAttr }) => typeAttr !== '' && !attrs.has(typeAttr));
  if (untyped !== undefined) {
    const advice = untyped.numberAttr === '' ? 'Add that input.' : 'Set it, or use TFE_OpAddInputList.';
    throw invalidArgument(`${op}: attribute ${untyped.typeAttr}, the dtype of ${untyped.name}, is not set. ${advice}`);
  }
  const missing = attr.find(({ name }) => !attrs.has(name));
  if (missing !== undefined) throw missingAttr(op, missing.name);
}

function graphOf(nodes: readonly NodeDef[], library?: FunctionLibrary): DecodedGraph {
  return new DecodedGraph(
    createProto('GraphDef', { node: nodes, library: library?.runnable, versions: GRAPH_VERSIONS }),
  );
}

function isShared(node: NodeDef): boolean {
  if (translate(node.op)?.kind !== 'resource' || isAnonymous(node)) return false;
  return isVariable(node) || Boolean(textAttr(node, 'shared_name'));
}

function tableBody(def: OpDef, node: NodeDef, inputs: readonly DType[], resources: Resources, cpu: number): Body {
  // TensorFlow lets an assignment change a variable's shape.
  const attrs = { ...attrsFor(def, node, NO_BINDINGS), ...(isVariable(node) && { shape: null }) };
  const specs = inputs.map((dtype) => ({ dtype, shape: null }));
  bind(def, specs, attrs, () => undefined);
  const isStateful = def.isStateful === true;
  if (!isShared(node))
    return { isStateful, run: (context, args) => executeOp(context, def.name, args, attrs) as Handle[] };
  // Each CPU has names of its own. Functions use those of the first.
  const key = resourceKey(graphOf([node]).body, node) + (cpu === 0 ? '' : cpu);
  const run: Run = (_, args) => {
    const values = args.map((arg) => arg.resolve());
    return [resources.resource(key, def.name, attrs, values).ref()];
  };
  return { isStateful, run };
}

/** Imports the op as a graph of one node, which brings in the functions that it calls. */
function importedBody(node: NodeDef, inputs: readonly DType[], outputCount: number, scope: Scope): Body {
  const feeds = new Map(inputs.map((dtype, i) => [`input_${i}:0`, { dtype, shape: isOpaque(dtype) ? [] : null }]));
  const graph = graphOf([{ ...node, name: 'op', input: [...feeds.keys()] }], scope.library);
  const fetches = ['^op', ...Array.from({ length: outputCount }, (_, index) => `op:${index}`)];
  const { fn, captures } = importCut(graph, scope.resources, { name: node.op, feeds, fetches });
  const attrs = { f: fn };
  return {
    isStateful: fn.isStateful,
    run: (context, args) => executeOp(context, 'StatefulPartitionedCall', [...args, ...captures], attrs) as Handle[],
  };
}

export function prepareOp(scope: Scope, { name, attr }: Proto<'NameAttrList'>, cpu: number): PreparedOp {
  const { library, resources } = scope;
  const declaration = library.requireDeclaration(name);
  const attrs = completeAttrs(declaration, toMap(attr));
  checkRequired(declaration, attrs);
  const [inputs, outputs] = [declaration.inputArg, declaration.outputArg].map((args) =>
    typesOf(name, args, attrs).map((type) => toDType(type, `${name}: a tensor`)),
  );
  const declared = declaration.attr.map(({ name: key }) => [key, attrs.get(key)] as const);
  const node = createProto('NodeDef', { name, op: name, attr: toEntries(declared) });

  const callees = declared.flatMap(([, value]) => functionsIn(value?.value));
  for (const callee of callees) library.require(callee.name);
  const def = callees.length === 0 ? findOp(name) : undefined;
  const body = def ? tableBody(def, node, inputs, resources, cpu) : importedBody(node, inputs, outputs.length, scope);
  return { name, inputs, outputs, callsFunctions: callees.length > 0 || !isEagerOp(name), ...body };
}

export function checkInputs(
  { name, inputs: expected }: PreparedOp,
  inputs: readonly { readonly dtype: DType }[],
): void {
  if (inputs.length !== expected.length) {
    throw invalidArgument(`${name}: it takes ${expected.length} inputs, but was given ${inputs.length}.`);
  }
  for (let i = 0; i < inputs.length; i++) {
    if (inputs[i].dtype === expected[i]) continue;
    throw invalidArgument(`${name}: input ${i} must be ${expected[i]}, not ${inputs[i].dtype}.`);
  }
}
