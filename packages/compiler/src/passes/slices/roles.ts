// Which nodes of a program can be computed for some of a batch's examples at a time.
//
// A value is cut into `batch` equal runs of neighbouring elements, one for each example. The rules hold for any number
// that fits the shapes, so a wrong guess at the batch size costs only speed.

import type { Shape } from '@haft/core';
import { byteLength, elementCount } from '@haft/core/internal';
import { isEmpty } from '../../nodes.js';
import { isElementwise, type Layout } from '../../primitives.js';
import type { Node, Program } from '../../program.js';

export interface Role {
  /** For each operand, whether a slice takes only its own examples of it, or all of it. */
  readonly cuts: readonly boolean[];
  /** Whether the slices' results are added up, where otherwise they follow one another. */
  readonly isSummed: boolean;
}

const CUTS_FIRST: Role = { cuts: [true, false], isSummed: false };
const CUTS_SECOND: Role = { cuts: [false, true], isSummed: false };

/** The axis along which the examples lie. */
export function leadingAxis(shape: Shape): number {
  return shape.findIndex((size) => size !== 1);
}

function canCut(node: Node, batch: number): boolean {
  return !isEmpty(node) && node.shape[leadingAxis(node.shape)] % batch === 0;
}

/** Whether each example's part of a walk over `shape` stays in the same example's part of `target`. */
function keepsToExamples(shape: Shape, { offset, strides }: Layout, target: Node, batch: number): boolean {
  const lead = leadingAxis(shape);
  const exampleSize = elementCount(target.shape) / batch;
  const sizes = shape.map((size, axis) => (axis === lead ? size / batch : size));
  const reaches = sizes.map((size, axis) => (size - 1) * strides[axis]);
  const lowest = reaches.reduce((total, reach) => total + Math.min(reach, 0), offset);
  const highest = reaches.reduce((total, reach) => total + Math.max(reach, 0), offset);
  return sizes[lead] * strides[lead] === exampleSize && lowest >= 0 && highest < exampleSize;
}

/** The way to slice a node, if the values that it cuts can be cut. */
function candidateRole(node: Node, batch: number): Role | undefined {
  const [first] = node.operands;
  const cutsAll: Role = { cuts: node.operands.map(() => true), isSummed: false };
  const sums = node.dtype === 'float32' || node.dtype === 'float64' ? { ...cutsAll, isSummed: true } : undefined;
  if (isElementwise(node.primitive)) return cutsAll;
  switch (node.primitive) {
    case 'reshape':
      return cutsAll;
    case 'view':
      return keepsToExamples(node.shape, node.params, first, batch) ? cutsAll : undefined;
    case 'pad':
      return keepsToExamples(first.shape, node.params, node, batch) ? CUTS_FIRST : undefined;
    case 'gather':
      if (first.shape[0] > 1) return cutsAll;
      return first.shape[1] > 1 ? CUTS_FIRST : CUTS_SECOND;
    case 'reduce':
      if (first.shape[0] > 1) return cutsAll;
      return node.params.combine === 'add' && first.shape[1] > 1 ? sums : undefined;
    case 'matmul':
      if (first.shape[0] > 1) return cutsAll;
      if (!node.params.transposeA) return first.shape[1] > 1 ? CUTS_FIRST : undefined;
      return !node.params.transposeB && first.shape[1] > 1 ? sums : undefined;
    case 'conv':
    case 'convInputGrad':
      return first.shape[0] > 1 ? CUTS_FIRST : undefined;
    case 'convFilterGrad':
      return first.shape[0] > 1 ? sums : undefined;
    case 'concat':
    case 'scatter':
    case 'argReduce':
    case 'scan':
    case 'maxPool':
    case 'maxPoolGrad':
    case 'maxPoolSelect':
    case 'avgPool':
    case 'avgPoolGrad':
      return first.shape[0] > 1 ? cutsAll : undefined;
    default:
      return undefined;
  }
}

/** What the slices compute of a program. */
export class Slicing {
  readonly roles = new Map<Node, Role>();
  /** The nodes that need a result of every slice, and the checks, whose order must stay. */
  readonly later = new Set<Node>();
  /** The values that hold examples: some inputs, and what is computed from them. */
  readonly #fromBatch: Set<Node>;

  /**
   * A value of fewer than `leastBytes` is computed whole if it can be. So a sum of the labels' weights, which a whole
   * backward pass may wait for, is known before the first slice.
   */
  constructor(
    program: Program,
    examples: readonly Node[],
    readonly batch: number,
    private readonly leastBytes = 0,
  ) {
    this.#fromBatch = new Set(examples);
    for (const node of program.nodes) this.#classify(node);
  }

  /** Whether the node's value exists only as the parts that the slices make. */
  isInParts(node: Node): boolean {
    return this.roles.get(node)?.isSummed === false;
  }

  #classify(node: Node): void {
    const { primitive, operands } = node;
    const isLate = (operand: Node): boolean => this.later.has(operand) || this.roles.get(operand)?.isSummed === true;
    if (primitive === 'check' || operands.some(isLate)) {
      this.later.add(node);
    } else if (operands.some((operand) => this.#fromBatch.has(operand))) {
      this.#fromBatch.add(node);
      const needsParts = operands.some((operand) => this.isInParts(operand));
      if (!needsParts && byteLength(node) < this.leastBytes) return;
      const role = candidateRole(node, this.batch);
      if (role !== undefined && this.#fits(node, role)) this.roles.set(node, role);
      else if (needsParts) this.later.add(node);
    }
  }

  #fits(node: Node, { cuts, isSummed }: Role): boolean {
    const { operands } = node;
    return (
      (isSummed ? !isEmpty(node) : canCut(node, this.batch)) &&
      operands.every((operand, i) => (cuts[i] ? canCut(operand, this.batch) : !this.isInParts(operand))) &&
      operands.some((operand, i) => cuts[i] && this.#fromBatch.has(operand))
    );
  }
}
