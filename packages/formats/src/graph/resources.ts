// What a loaded graph keeps between runs: variables, tables and large constants.

import type { Attrs, HostTensor, ImmediateExecutionTensorHandle, TensorSpec } from '@haft/core';
import { byteLength, elementCount, executeOp, invalidArgument, unrefAll } from '@haft/core/internal';
import type { Context } from '@haft/tensor';
import { type Proto, tensorTypeOf, toHostTensor, valueFieldOf } from '../proto/index.js';
import { type Bindings, declaredType, findAttr, textAttr } from './attrs.js';
import type { Body, NodeDef } from './body.js';
import { translate } from './op-kinds.js';

type Handle = ImmediateExecutionTensorHandle;

/** The shared name with which TensorFlow asks for a resource that is not shared. */
export const ANONYMOUS = 'cd2c89b7-88b7-44c8-ad83-06c2a9158347';
/** The most memory that a graph's constants may take beyond what its file spells out. */
const MAX_PADDING_BYTES = 2 ** 28;
const BYTES_PER_STRING = 8;

export function isVariable(node: NodeDef): boolean {
  return translate(node.op)?.def?.name === 'VarHandleOp';
}

export function isAnonymous(node: NodeDef): boolean {
  return textAttr(node, 'shared_name') === ANONYMOUS;
}

export function variableType(node: NodeDef, bindings?: Bindings): TensorSpec {
  return declaredType(node, node.op === 'Variable', bindings);
}

/** Nodes with the same key stand for the same resource. */
export function resourceKey(body: Body, node: NodeDef): string {
  const sharesByNode = isVariable(node) || findAttr(node.attr, 'use_node_name_sharing')?.value === true;
  const shared = textAttr(node, 'shared_name') || (sharesByNode ? node.name : undefined);
  const kind = isVariable(node) ? node.op.replace('V2', '') : 'table';
  return JSON.stringify(shared ? [kind, textAttr(node, 'container') ?? '', shared] : [body.subject, node.name]);
}

/** How many elements a tensor's message holds. The last of them stands for any that are left. */
export function elementsGiven(proto: Proto<'TensorProto'>): number {
  const { dtype, shape } = tensorTypeOf(proto, 'the constant');
  return proto.tensorContent.length > 0 ? elementCount(shape) : proto[valueFieldOf(dtype)].length;
}

/** Its handles are only lent, until `release`. */
export class Resources {
  readonly #handles = new Map<string | Proto<'TensorProto'>, Handle>();
  #paddingBytes = 0;

  constructor(readonly context: Context) {}

  /** The variable or table with this key, which `op` makes if it does not exist yet. */
  resource(key: string, op: string, attrs: Attrs, inputs: readonly HostTensor[] = []): Handle {
    return this.#once(key, () => {
      const handles = inputs.map((input) => this.context.createConstant(input));
      try {
        return executeOp(this.context, op, handles, attrs)[0] as Handle;
      } finally {
        unrefAll(handles);
      }
    });
  }

  /** One copy on the device, which every function and every compiled form of it shares. */
  constant(proto: Proto<'TensorProto'>): Handle {
    return this.#once(proto, () => {
      const type = tensorTypeOf(proto, 'the constant');
      const size = byteLength({ ...type, shape: [] }) || BYTES_PER_STRING;
      const padding = Math.max(0, elementCount(type.shape) - elementsGiven(proto)) * size;
      if (this.#paddingBytes + padding > MAX_PADDING_BYTES) {
        throw invalidArgument('the constants declare more than the limit of 256 MiB beyond the values that they list.');
      }
      this.#paddingBytes += padding;
      return this.context.createHandle(toHostTensor(proto, 'the constant'));
    });
  }

  release(): void {
    unrefAll(this.#handles.values());
    this.#handles.clear();
  }

  #once(key: string | Proto<'TensorProto'>, make: () => Handle): Handle {
    const handle = this.#handles.get(key) ?? make();
    this.#handles.set(key, handle);
    return handle;
  }
}
