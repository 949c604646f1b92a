// Turns nodes into ops. Calls are inlined, so that every op sees the shapes of its call site.

import type { AttrValue } from '@haft/core';
import { invalidArgument, type Pausable } from '@haft/core/internal';
import type { OpDef } from '@haft/ops/internal';
import { attrsFor, findAttr } from './attrs.js';
import type { NodeDef } from './body.js';
import type { FunctionName } from './decoded-graph.js';
import { type Emitter, type Handle, Reference, type Value } from './emitter.js';
import type { Frame } from './frame.js';
import { importBranch, importLoop } from './import-control-flow.js';
import { translate } from './op-kinds.js';
import { isAnonymous, isVariable, resourceKey, variableType } from './resources.js';
import { unsupportedError } from './survey.js';

/** A node, with where it stands and where its ops go. */
export interface Site {
  readonly emitter: Emitter;
  readonly frame: Frame<unknown>;
  readonly node: NodeDef;
}

/** `order` has each node after its inputs. */
export function* importNodes(emitter: Emitter, frame: Frame<Value>, order: readonly NodeDef[]): Pausable<void> {
  for (const node of order) {
    yield;
    try {
      frame.set(node, yield* importNode({ emitter, frame, node }, frame.inputsOf(node)));
    } catch (error) {
      throw frame.locate(error, node);
    }
  }
}

export function* importCall(
  emitter: Emitter,
  caller: Frame<unknown>,
  callee: FunctionName,
  args: Value[],
): Pausable<Value[]> {
  const { fn, frame } = (caller as Frame<Value>).enter(callee, args);
  yield* importNodes(emitter, frame, fn.order);
  return fn.results.map((name) => frame.get(name));
}

export function* importNode(site: Site, inputs: Value[]): Pausable<Value[]> {
  const { emitter, frame, node } = site;
  const callee = frame.graph.calleeOf(node);
  if (callee !== undefined) return yield* importCall(emitter, frame, callee, inputs);
  const translation = translate(node.op);
  const def = translation?.def as OpDef;
  switch (translation?.kind) {
    case 'plain':
      return importOp(site, def, inputs);
    case 'update':
      importOp(site, def, inputs);
      return inputs.slice(0, 1);
    case 'identity':
      return inputs.slice(0, 1);
    case 'snapshot':
      return inputs.map((input) => emitter.read(input));
    case 'constant':
      return [importConstant(site)];
    case 'resource':
      return [importResource(site, def, inputs, !isAnonymous(node))];
    case 'temporary':
      return [importResource(site, def, inputs, false)];
    case 'branch':
      return yield* importBranch(site, inputs);
    case 'loop':
      return yield* importLoop(site, inputs);
    case 'placeholder':
      throw invalidArgument('a placeholder is needed, but nothing feeds it.');
    default:
      throw unsupportedError([node.op]);
  }
}

function importOp({ emitter, frame, node }: Site, def: OpDef, inputs: readonly Value[]): Handle[] {
  const declared = Object.values(def.inputs);
  const handles = inputs.map((input, index) =>
    input instanceof Reference && declared[index] === 'resource' ? input.resource : emitter.read(input),
  );
  return emitter.lenientOp(def.name, handles, attrsFor(def, node, frame.bindings));
}

function importConstant({ emitter, frame, node }: Site): Handle {
  const attr = findAttr(node.attr, 'value', frame.bindings);
  if (attr?.case !== 'tensor') throw invalidArgument('attribute value must be a tensor.');
  return emitter.constant(attr.value);
}

function importResource(site: Site, def: OpDef, inputs: readonly Value[], isShared: boolean): Value {
  const { emitter, frame, node } = site;
  const attrs: Record<string, AttrValue> = isVariable(node)
    ? { ...variableType(node, frame.bindings), debug_name: node.name }
    : attrsFor(def, node, frame.bindings);
  const shared = (): Handle => {
    const values = inputs.map((input) => emitter.fixedValue(input));
    return emitter.capture(emitter.resources.resource(resourceKey(frame.body, node), def.name, attrs, values));
  };
  const resource = isShared ? shared() : emitter.op(def.name, [], attrs)[0];
  return isVariable(node) && node.op !== def.name ? new Reference(resource) : resource;
}
