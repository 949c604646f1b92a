import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { createProto, findDType, type NodeDef, toEntries, toMap, valueTypeOf } from '@haft/formats/internal';
import type { InferenceInput } from '@haft/ops/internal';
import type { AttrMap } from '../attrs.js';
import { completeAttrs, type Declaration, missingAttr, typesOf } from '../declarations.js';

/** An output of a node. */
export interface Port {
  readonly node: Node;
  readonly index: number;
}

/** The shapes that TensorFlow knew when it wrote a graph. They are taken in, and not kept as an attribute. */
export const OUTPUT_SHAPES = '_output_shapes';

export function edgeOf({ node, index }: Port): string {
  return `${node.name}:${index}`;
}

export function typeOf({ node, index }: Port): number {
  return node.outputTypes[index];
}

export function specOf({ node, index }: Port): InferenceInput {
  return node.specs[index];
}

export class Node {
  readonly name: string;
  /** With every default filled in. */
  readonly def: NodeDef;
  readonly attrs: AttrMap;
  readonly outputTypes: readonly number[];
  /** The graph fills in these three. */
  readonly inputs: Port[] = [];
  readonly controlInputs: Node[] = [];
  specs: InferenceInput[] = [];

  constructor(
    readonly position: number,
    readonly declaration: Declaration,
    given: NodeDef,
  ) {
    const attrs = completeAttrs(declaration, toMap(given.attr));
    attrs.delete(OUTPUT_SHAPES);
    // The declarations lack the defaults that are tensors.
    const missing = declaration.attr.find(({ name, type }) => !attrs.has(name) && type !== 'tensor');
    if (missing !== undefined) throw missingAttr(given.op, missing.name);
    const { name, op, input, device } = given;
    this.name = name;
    this.attrs = attrs;
    this.def = createProto('NodeDef', { name, op, input, device, attr: toEntries(attrs) });
    this.outputTypes = typesOf(op, declaration.outputArg, attrs);
  }

  /** Throws OUT_OF_RANGE if there is no such output. */
  port(index: number): Port {
    if (index >= 0 && index < this.outputTypes.length) return { node: this, index };
    const message = `The node '${this.name}' has no output ${index}: it has ${this.outputTypes.length}.`;
    throw new StatusError('OUT_OF_RANGE', message);
  }

  checkInputs(): void {
    const expected = typesOf(this.def.op, this.declaration.inputArg, this.attrs).map(valueTypeOf);
    if (expected.length !== this.inputs.length) {
      throw invalidArgument(`it takes ${expected.length} inputs, but was given ${this.inputs.length}.`);
    }
    const wrong = this.inputs.findIndex((input, index) => valueTypeOf(typeOf(input)) !== expected[index]);
    if (wrong < 0) return;
    const input = this.inputs[wrong];
    const [given, wanted] = [valueTypeOf(typeOf(input)), expected[wrong]].map((type) => findDType(type) ?? type);
    throw invalidArgument(`input ${wrong} must be ${wanted}, but ${edgeOf(input)} is ${given}.`);
  }
}
