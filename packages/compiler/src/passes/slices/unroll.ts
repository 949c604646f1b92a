// Writes the sliced part of a program out once for each slice.

import type { Shape } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import { coalesce, denseLayout } from '../../layout.js';
import { lookUp } from '../../lookup.js';
import { storageOf, withOperands } from '../../nodes.js';
import type { Node, Program } from '../../program.js';
import { forEachInSteps, type Pausable } from '../../resumable.js';
import { leadingAxis, type Slicing } from './roles.js';

function reshape(node: Node, { dtype, shape }: Pick<Node, 'dtype' | 'shape'>): Node {
  return { primitive: 'reshape', params: {}, operands: [node], dtype, shape };
}

/** Some neighbouring examples, and its version of each value that it has computed or cut. */
class Slice {
  readonly parts = new Map<Node, Node>();

  constructor(
    private readonly slicing: Slicing,
    private readonly first: number,
    private readonly size: number,
    private readonly nodes: Node[],
  ) {}

  /** Returns its part of the node's value, or its term of the sum. */
  compute(node: Node): Node {
    const { cuts, isSummed } = lookUp(this.slicing.roles, node);
    const operands = node.operands.map((operand, i) => (cuts[i] ? this.#partOf(operand) : operand));
    const part = this.#emit({ ...node, operands, shape: isSummed ? node.shape : this.#narrow(node.shape) });
    this.parts.set(node, part);
    return part;
  }

  #partOf(value: Node): Node {
    const part = this.parts.get(value) ?? this.#cut(value);
    this.parts.set(value, part);
    return part;
  }

  /** A view is narrowed instead, so that a broadcast stays one. */
  #cut(value: Node): Node {
    const storage = storageOf(value);
    const viewed = storage.primitive === 'view' ? coalesce(storage.shape, storage.params) : undefined;
    const isNarrowed = viewed !== undefined && viewed.shape[0] % this.slicing.batch === 0;
    const source = isNarrowed ? storage.operands[0] : value;
    const { shape, offset, strides } = isNarrowed ? viewed : coalesce(value.shape, denseLayout(value.shape));
    const start = offset + this.first * (shape[0] / this.slicing.batch) * strides[0];
    const view = this.#emit({
      primitive: 'view',
      params: { offset: start, strides },
      operands: [source],
      dtype: source.dtype,
      shape: this.#narrow(shape),
    });
    return this.#emit(reshape(view, { dtype: value.dtype, shape: this.#narrow(value.shape) }));
  }

  #narrow(shape: Shape): Shape {
    const lead = leadingAxis(shape);
    return shape.map((size, axis) => (axis === lead ? (size / this.slicing.batch) * this.size : size));
  }

  #emit(node: Node): Node {
    this.nodes.push(node);
    return node;
  }
}

/**
 * Of the program's first `length` nodes, computes those that have a role in `count` slices, one after another. Views
 * that have been narrowed stay behind, dead.
 */
export function* unrollSlices(program: Program, slicing: Slicing, length: number, count: number): Pausable<Program> {
  const { roles, later, batch } = slicing;
  const head = program.nodes.slice(0, length);
  const sliced = head.filter((node) => roles.has(node));
  const nodes = head.filter((node) => !roles.has(node) && !later.has(node));
  const wholes = new Map<Node, Node>();

  function emit(node: Node): Node {
    nodes.push(node);
    return node;
  }

  function addTerm(node: Node, term: Node): void {
    const sum = wholes.get(node);
    wholes.set(node, sum === undefined ? term : emit({ ...term, primitive: 'add', params: {}, operands: [term, sum] }));
  }

  const startOf = (index: number): number => Math.floor((index * batch) / count);
  const slices = Array.from(
    { length: count },
    (_, i) => new Slice(slicing, startOf(i), startOf(i + 1) - startOf(i), nodes),
  );
  for (const slice of slices) {
    yield* forEachInSteps(sliced, (node) => {
      const part = slice.compute(node);
      if (!slicing.isInParts(node)) addTerm(node, part);
    });
  }

  const isSliced = new Set(sliced);
  function wholeOf(node: Node): Node {
    if (isSliced.has(node) && !wholes.has(node)) {
      const { dtype } = node;
      const parts = slices.map((slice) => lookUp(slice.parts, node));
      const operands = parts.map((part) => emit(reshape(part, { dtype, shape: [1, elementCount(part.shape)] })));
      const joined = emit({ primitive: 'concat', params: {}, operands, dtype, shape: [1, elementCount(node.shape)] });
      wholes.set(node, emit(reshape(joined, node)));
    }
    return wholes.get(node) ?? node;
  }

  for (const node of [...head.filter((each) => later.has(each)), ...program.nodes.slice(length)]) {
    wholes.set(node, emit(withOperands(node, node.operands.map(wholeOf))));
  }
  const outputs = program.outputs.map(wholeOf);
  return { ...program, nodes, outputs };
}
