// Writes traced functions as TensorFlow's nodes and FunctionDefs.

import { createHash } from 'node:crypto';
import {
  type GraphNode,
  isStateful,
  type RecordedFunction,
  type RecordedHandle,
  sameValue,
} from '@haft/backend-graph/internal';
import type { ValueSpec } from '@haft/core';
import { isOpaque } from '@haft/core/internal';
import { type BoundOp, declaredLength } from '@haft/ops/internal';
import { dataTypeOf, encodeProto, type Init, type Proto, shapeProtoOf } from '../proto/index.js';
import { EffectOrder, functionsOf } from './effects.js';
import { type AttrProto, type AttrProtos, attrProto, controlInputs, NodeList, toEntries, validName } from './nodes.js';
import { toPortable } from './portable.js';

type FunctionDef = Init<Proto<'FunctionDef'>>;

/** What came of writing a function's nodes. */
export interface WrittenBody {
  readonly results: readonly { readonly edge: string; readonly handle: RecordedHandle }[];
  /** The node, if there is one, that runs after all that are stateful. */
  readonly effects: readonly string[];
}

/** In TensorFlow the name of a call, a branch or a loop says whether it may be left out or shared. */
function opNameOf(op: BoundOp): string {
  const plain = op.def.name.replace(/^State(less|ful)(?=If|Case|While|PartitionedCall)/, '');
  if (functionsOf(op).length === 0) return op.def.name;
  if (plain === 'PartitionedCall') return isStateful(op) ? `Stateful${plain}` : plain;
  return isStateful(op) ? plain : `Stateless${plain}`;
}

/** Within a function, an output goes by the name of the op's argument and its place there. */
function functionEdges(name: string, { def, attrs }: BoundOp): string[] {
  return Object.entries(def.outputs).flatMap(([output, arg]) =>
    Array.from({ length: declaredLength(arg, attrs) as number }, (_, index) => `${name}:${output}:${index}`),
  );
}

function argumentDef(name: string, { dtype, content }: ValueSpec): Init<Proto<'ArgDef'>> {
  const held = dtype === 'resource' && content ? [content] : [];
  const handleData = held.map((spec) => ({ dtype: dataTypeOf(spec.dtype), shape: shapeProtoOf(spec.shape) }));
  return { name, type: dataTypeOf(dtype), handleData };
}

/** The functions of one graph. */
export class Library {
  readonly #definitions = new Map<string, FunctionDef>();
  readonly #names = new Map<RecordedFunction, string>();

  get proto(): Init<Proto<'FunctionDefLibrary'>> {
    return { function: [...this.#definitions.values()] };
  }

  /** Adds a function and all that it calls, and gives its name. */
  add(fn: RecordedFunction): string {
    const known = this.#names.get(fn);
    if (known !== undefined) return known;
    const name = this.addDefinition(fn.name, this.#define(fn));
    this.#names.set(fn, name);
    return name;
  }

  addDefinition(hint: string, definition: FunctionDef): string {
    // Graphs that are imported into one another may share a name only if they mean the same by it.
    const digest = createHash('sha256').update(hint).update(encodeProto('FunctionDef', definition)).digest('hex');
    const name = `${validName(hint).replace(/\W/g, '_')}_${digest.slice(0, 12)}`;
    this.#definitions.set(name, { ...definition, signature: { ...definition.signature, name } });
    return name;
  }

  /** Adds the nodes of `fn` to those of a graph or of a function. `args` are the edges that feed it. */
  writeBody(fn: RecordedFunction, args: readonly string[], list: NodeList, within: 'graph' | 'function'): WrittenBody {
    const { parameters, nodes, results } = toPortable(fn);
    const edges = new Map(parameters.map((parameter, index) => [parameter, args[index]]));
    const edgeOf = (handle: RecordedHandle): string => edges.get(handle) as string;
    const order = new EffectOrder();
    for (const node of nodes) {
      const op = opNameOf(node.op);
      const name = list.names.claim(op);
      const inputs = [...node.inputs.map(edgeOf), ...controlInputs(order.add(node.op, name))];
      list.addClaimed(name, op, inputs, this.#attrsOf(node));
      const outputs = within === 'graph' ? node.outputs.map((_, i) => `${name}:${i}`) : functionEdges(name, node.op);
      for (const [index, output] of node.outputs.entries()) edges.set(output, outputs[index]);
    }
    return {
      results: results.map((handle) => ({ edge: edgeOf(handle), handle })),
      effects: order.last.length === 0 ? [] : [list.after('effects', order.last)],
    };
  }

  #define(fn: RecordedFunction): FunctionDef {
    const list = new NodeList();
    const args = fn.inputs.map((_, index) => list.names.claim(`arg_${index}`));
    const { results, effects } = this.writeBody(fn, args, list, 'function');
    const returned = results.map(({ edge, handle: { dtype } }, index): [string, string] => {
      // TensorFlow follows a variable through a loop only if the body returns its very argument.
      if (dtype === 'resource') return [`result_${index}`, edge];
      const copy = list.add('Identity', 'Identity', [edge, ...controlInputs(effects)], { T: attrProto('type', dtype) });
      return [`result_${index}`, `${copy}:output:0`];
    });
    const shapes = fn.inputs.map(({ dtype, shape }) => (isOpaque(dtype) ? null : shape));
    return {
      signature: {
        inputArg: fn.inputs.map((spec, index) => argumentDef(args[index], spec)),
        outputArg: fn.outputs.map((spec, index) => argumentDef(returned[index][0], spec)),
        isStateful: fn.isStateful,
        controlOutput: effects,
      },
      nodeDef: list.nodes,
      ret: toEntries(returned),
      controlRet: toEntries(effects.map((name) => [name, name])),
      attr: toEntries([['_input_shapes', attrProto('list(shape)', shapes)]]),
    };
  }

  /** Defaults are left out, so that releases of TensorFlow from before an attribute existed can read the node. */
  #attrsOf({ op, outputs }: GraphNode): AttrProtos {
    const attrs: Record<string, AttrProto> = {};
    for (const [name, spec] of Object.entries(op.def.attrs)) {
      let value = op.attrs[name];
      if (name.startsWith('_')) continue;
      if (name === 'output_shapes' && functionsOf(op).length > 0) value = outputs.map((output) => output.shape);
      if (spec.kind !== 'type' && spec.default !== undefined && sameValue(value, spec.default)) continue;
      if (spec.kind === 'func') value = this.add(value as RecordedFunction);
      if (spec.kind === 'list(func)') value = (value as RecordedFunction[]).map((fn) => this.add(fn));
      attrs[name] = attrProto(spec.kind, value);
    }
    return attrs;
  }
}
