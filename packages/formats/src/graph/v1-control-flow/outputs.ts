// The names and types of a node's outputs, which a function needs in order to take, refer to or return them.

import type { DType } from '@haft/core';
import { dataTypeOf, type Proto, referenceTo } from '../../proto/index.js';
import { translate } from '../op-kinds.js';
import { type AttrEntries, attrOf, BOOL, INT32 } from './attrs.js';
import { kindOf } from './vertex.js';

export type Functions = ReadonlyMap<string | undefined, Proto<'FunctionDef'>>;

interface Node {
  readonly op: string;
  readonly attr: AttrEntries;
}

/** One of an op's declared outputs, which may be a list. */
export interface OutputGroup {
  readonly name: string;
  readonly count: number;
  /** Zero if the node does not say. */
  typeAt(index: number): number;
}

function single(name: string, type: number): OutputGroup {
  return { name, count: 1, typeAt: () => type };
}

function listOf(name: string, types: readonly number[]): OutputGroup {
  return { name, count: types.length, typeAt: (index) => types[index] };
}

function statedType(node: Node): number {
  return attrOf(node, 'T', 'type') ?? attrOf(node, 'dtype', 'type') ?? 0;
}

/** For the ops that are not in the op table, because a graph's importer or this rewrite replaces them. */
function builtInOutputs(node: Node): OutputGroup[] {
  const value = statedType(node);
  const kind = kindOf(node);
  const type = kind === node.op ? value : referenceTo(value);
  if (kind === 'Switch') return [single('output_false', type), single('output_true', type)];
  if (kind === '_SwitchN') return [{ ...single('outputs', type), count: Number(attrOf(node, 'num_outs', 'i') ?? 0) }];
  if (kind === 'Merge') return [single('output', type), single('value_index', INT32)];
  if (kind === 'LoopCond') return [single('output', BOOL)];
  if (kind === 'NoOp' || kind === 'ControlTrigger') return [];
  return [single('output', type)];
}

export function outputsOf(node: Node, functions: Functions): OutputGroup[] {
  const called = functions.get(node.op)?.signature;
  if (called !== undefined) {
    return called.outputArg.map(({ name, type, typeAttr }) => single(name, attrOf(node, typeAttr, 'type') ?? type));
  }
  const { kind, def } = translate(node.op) ?? {};
  if (kind === 'call') return [listOf('output', attrOf(node, 'Tout', 'list')?.type ?? [])];
  if (def === undefined) return builtInOutputs(node);
  if (kind === 'update' || (def.name === 'VarHandleOp' && node.op !== def.name)) {
    return [single('ref', referenceTo(statedType(node)))];
  }
  const typeOf = (declared: string): number => {
    if (!Object.hasOwn(def.attrs, declared)) return dataTypeOf(declared as DType);
    const fallback = def.attrs[declared].default as DType | undefined;
    return attrOf(node, declared, 'type') ?? (fallback === undefined ? 0 : dataTypeOf(fallback));
  };
  return Object.entries(def.outputs).map(([name, arg]) => {
    if (typeof arg === 'string') return single(name, typeOf(arg));
    if ('types' in arg) return listOf(name, attrOf(node, arg.types, 'list')?.type ?? []);
    return { name, count: Number(attrOf(node, arg.count, 'i') ?? 0), typeAt: () => typeOf(arg.type) };
  });
}

/** Which group holds the output at `port`, and where. */
export function locate(groups: readonly OutputGroup[], port: number): [OutputGroup, number] | undefined {
  let index = port;
  for (const group of groups) {
    if (index < group.count) return [group, index];
    index -= group.count;
  }
  return undefined;
}
