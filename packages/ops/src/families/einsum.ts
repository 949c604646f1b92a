// Contractions in Einstein's notation, as diagonals, sums and one matrix product.

import type { Dims, Shape } from '@haft/core';
import { denseStrides, elementCount } from '@haft/core/internal';
import {
  attr,
  broadcastDims,
  type Dim,
  defineOp,
  type Handle,
  invalidArgument,
  type Lowering,
  list,
  mergeDim,
  type Node,
  NUMBERS,
  type OpBuilder,
  range,
} from '../define/index.js';

const ELLIPSIS = '...';

/** A tensor's labels. Each is a character, the ellipsis, or once ranks are known, one axis of the ellipsis. */
type Labels = readonly string[];

interface Equation {
  readonly inputs: readonly Labels[];
  readonly output: Labels;
}

function unique(labels: Labels): string[] {
  return [...new Set(labels)];
}

function parseTerm(term: string): Labels {
  const labels: Labels = term.match(/\.\.\.|\S/gu) ?? [];
  if (labels.includes('.') || labels.indexOf(ELLIPSIS) !== labels.lastIndexOf(ELLIPSIS)) {
    throw invalidArgument(`'${term}' may have dots only as a single '...'.`);
  }
  return labels;
}

function parse(equation: string, inputCount: number): Equation {
  const sides = equation.split('->');
  if (sides.length !== 2) throw invalidArgument(`the equation '${equation}' must have exactly one '->'.`);
  const [inputs, output] = [sides[0].split(',').map(parseTerm), parseTerm(sides[1])];
  if (inputCount > 2) throw invalidArgument(`it takes one or two inputs, not ${inputCount}.`);
  if (inputs.length !== inputCount) {
    throw invalidArgument(`the equation '${equation}' is for ${inputs.length} inputs, not ${inputCount}.`);
  }
  const unknown = output.find((label) => label !== ELLIPSIS && !inputs.flat().includes(label));
  if (unknown !== undefined) throw invalidArgument(`the output of '${equation}' has '${unknown}', which no input has.`);
  return { inputs, output };
}

function replaceEllipsis(labels: Labels, by: Labels): Labels {
  return labels.flatMap((label) => (label === ELLIPSIS ? by : [label]));
}

/** The sizes that the ellipsis among `labels` stands for. */
function ellipsisDims(labels: Labels, shape: Dims): Dims {
  const start = labels.indexOf(ELLIPSIS);
  const named = start < 0 ? labels.length : labels.length - 1;
  if (start < 0 ? shape.length !== named : shape.length < named) {
    throw invalidArgument(`'${labels.join('')}' does not fit an input of rank ${shape.length}.`);
  }
  return start < 0 ? [] : shape.slice(start, start + shape.length - named);
}

interface Resolved extends Equation {
  readonly sizes: ReadonlyMap<string, Dim>;
}

/** The layers of a model repeat a few equations, which would otherwise be a tenth of its time to compile. */
const recentlyResolved = new Map<string, Resolved>();
const MOST_RESOLVED = 64;

/** Gives every axis a label, and every label a size. */
function resolve(text: string, shapes: readonly Dims[]): Resolved {
  const key = text + JSON.stringify(shapes);
  const resolved = recentlyResolved.get(key) ?? resolveAfresh(text, shapes);
  if (recentlyResolved.size === MOST_RESOLVED) recentlyResolved.clear();
  recentlyResolved.set(key, resolved);
  return resolved;
}

function resolveAfresh(text: string, shapes: readonly Dims[]): Resolved {
  const equation = parse(text, shapes.length);
  const covered = equation.inputs.map((labels, index) => ellipsisDims(labels, shapes[index]));
  const batch = covered.reduce((a, b) => broadcastDims(a, b, "the shapes under '...'"));
  if (batch.length > 0 && !equation.output.includes(ELLIPSIS)) {
    throw invalidArgument(`'...' stands for ${batch.length} axes, so the output of '${text}' needs it too.`);
  }
  const batchLabels = range(batch.length).map((axis) => ELLIPSIS + axis);
  const inputs = equation.inputs.map((labels, index) =>
    replaceEllipsis(labels, batchLabels.slice(batch.length - covered[index].length)),
  );
  const sizes = new Map(batchLabels.map((label, axis) => [label, batch[axis]]));
  for (const [index, labels] of inputs.entries()) {
    for (const [axis, label] of labels.entries()) {
      if (batchLabels.includes(label)) continue;
      sizes.set(label, mergeDim(sizes.get(label) ?? null, shapes[index][axis], `the sizes of '${label}'`));
    }
  }
  return { inputs, output: replaceEllipsis(equation.output, batchLabels), sizes };
}

interface Labelled {
  readonly node: Node;
  readonly labels: Labels;
}

function sizesOf({ node, labels }: Labelled, wanted: Labels): Shape {
  return wanted.map((label) => (labels.includes(label) ? node.shape[labels.indexOf(label)] : 1));
}

/** A step along a label is a step along every axis that carries it, which walks the diagonal if there are several. */
function stridesOf(shape: Shape, labels: Labels, wanted: Labels): number[] {
  const dense = denseStrides(shape);
  return wanted.map((label) => dense.reduce((sum, stride, axis) => (labels[axis] === label ? sum + stride : sum), 0));
}

/** `x` with an axis for each of `wanted`, of size 1 where `x` lacks the label. */
function arranged(p: Lowering, x: Labelled, wanted: Labels): Node {
  if (wanted.length === x.labels.length && wanted.every((label, axis) => label === x.labels[axis])) return x.node;
  return p.view(x.node, sizesOf(x, wanted), { offset: 0, strides: stridesOf(x.node.shape, x.labels, wanted) });
}

/** Takes diagonals, and sums over all labels but the `needed` ones. */
function reduced(p: Lowering, x: Labelled, needed: Labels): Labelled {
  const labels = unique(x.labels);
  const summed = range(labels.length).filter((axis) => !needed.includes(labels[axis]));
  return { node: p.sum(arranged(p, x, labels), summed), labels: labels.filter((label) => needed.includes(label)) };
}

/** `x` as a batch of matrices. Where it already lies as their transposes, it is left so, and not copied. */
function matrices(p: Lowering, x: Labelled, batch: Labels, rows: Labels, columns: Labels): [Node, boolean] {
  const [plain, swapped] = [batch.concat(rows, columns), batch.concat(columns, rows)];
  const liesAs = (labels: Labels): boolean => x.labels.every((label, axis) => label === labels[axis]);
  const isTransposed = !liesAs(plain) && liesAs(swapped);
  const groups = isTransposed ? [batch, columns, rows] : [batch, rows, columns];
  const shape = groups.map((group) => elementCount(sizesOf(x, group)));
  return [p.reshape(arranged(p, x, isTransposed ? swapped : plain), shape), isTransposed];
}

function contract(p: Lowering, a: Labelled, b: Labelled, output: Labels): Labelled {
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const inner = shared.filter((label) => !output.includes(label));
  if (inner.length === 0) return { node: p.mul(arranged(p, a, output), arranged(p, b, output)), labels: output };
  const batch = shared.filter((label) => output.includes(label));
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
  // The other order gives the transpose, which would have to be copied.
  const innermost = output.findLast((label) => !shared.includes(label)) ?? '';
  if (rows.includes(innermost) && columns.length > 0) return contract(p, b, a, output);
  const [left, transposeA] = matrices(p, a, batch, rows, inner);
  const [right, transposeB] = matrices(p, b, batch, inner, columns);
  const shape = [...sizesOf(a, [...batch, ...rows]), ...sizesOf(b, columns)];
  const node = p.reshape(p.matmul(left, right, transposeA, transposeB), shape);
  return { node, labels: [...batch, ...rows, ...columns] };
}

function lower(p: Lowering, nodes: readonly Node[], text: string, shape: Shape): Node {
  const { inputs, output, sizes } = resolve(
    text,
    nodes.map((node) => node.shape),
  );
  if (shape.includes(0) || nodes.some((node) => node.shape.includes(0))) return p.zeros(shape, nodes[0].dtype);
  // An axis that broadcasts is dropped, which leaves its label to the other operand.
  const operands = nodes.map((node, index): Labelled => {
    const labels = inputs[index].filter((label, axis) => node.shape[axis] === sizes.get(label));
    return { node: p.reshape(node, sizesOf({ node, labels: inputs[index] }, labels)), labels };
  });
  const distinct = unique(output);
  const [a, b] = operands.map((x, index) => reduced(p, x, [...output, ...(operands[1 - index]?.labels ?? [])]));
  const result = arranged(p, b === undefined ? a : contract(p, a, b, distinct), distinct);
  if (distinct.length === output.length) return result;
  const diagonal = { offset: 0, strides: stridesOf(shape, output, distinct) };
  return p.emit('pad', diagonal, [result, p.scalar(0, result.dtype)], { dtype: result.dtype, shape });
}

function einsum(g: OpBuilder, operands: readonly Handle[], inputs: readonly Labels[], output: Labels): Handle {
  const equation = `${inputs.map((labels) => labels.join('')).join(',')}->${output.join('')}`;
  return g.op('Einsum', operands, { equation });
}

/** Spells the ellipsis in unused characters, so that a product can sum over it. `y` has the labels `output`. */
function withoutEllipsis({ inputs, output }: Equation, y: Handle): Equation {
  if (y.shape === null) return { inputs, output };
  const count = ellipsisDims(output, y.shape).length;
  const used = inputs.flat();
  const characters = range(count + used.length, 'A'.charCodeAt(0)).map((code) => String.fromCharCode(code));
  const fresh = characters.filter((label) => /\S/u.test(label) && !used.includes(label)).slice(0, count);
  return { inputs: inputs.map((labels) => replaceEllipsis(labels, fresh)), output: replaceEllipsis(output, fresh) };
}

function gradientBy(g: OpBuilder, index: number, operands: readonly Handle[], given: Equation, dy: Handle): Handle {
  const own = given.inputs[index];
  const { inputs, output } = own.includes(ELLIPSIS) ? given : withoutEllipsis(given, dy);
  const sources = [output, ...inputs.toSpliced(index, 1)];
  // With the ellipsis in front, undoing its broadcast is an ordinary sum down to a shape.
  const batch = output.includes(ELLIPSIS) ? [ELLIPSIS] : [];
  const named = unique(own).filter((label) => label !== ELLIPSIS);
  const plain = own.includes(ELLIPSIS) ? [ELLIPSIS, ...named] : named;
  const isPlain = plain.join() === own.join();
  const model = isPlain ? operands[index] : einsum(g, [operands[index]], [own], plain);

  const reached = [...batch, ...named.filter((label) => sources.flat().includes(label))];
  const others = operands.toSpliced(index, 1).map((other) => g.conj(other));
  let gradient = einsum(g, [dy, ...others], sources, reached);
  if (reached.length < batch.length + named.length) {
    gradient = einsum(g, [gradient, g.op('OnesLike', [model])], [reached, plain], [...batch, ...named]);
  }
  if (batch.length > 0) gradient = g.sumTo(gradient, model);
  return isPlain ? gradient : einsum(g, [gradient], [plain], own);
}

/** Only the axes under `...` broadcast. A label that repeats reads a diagonal of an input, or writes one. */
export const Einsum = defineOp('Einsum', {
  inputs: { inputs: list('T') },
  outputs: { output: 'T' },
  attrs: { equation: attr.string(), N: attr.count(), T: attr.type(NUMBERS) },
  partialShapes({ inputs }, { equation }) {
    const shapes = inputs.map((input) => input.shape);
    if (shapes.every((shape) => shape !== null)) {
      const { output, sizes } = resolve(equation, shapes);
      return [output.map((label) => sizes.get(label) ?? null)];
    }
    const { output } = parse(equation, inputs.length);
    return [output.includes(ELLIPSIS) ? null : output.map(() => null)];
  },
  lower: (p, { inputs }, { equation }, [shape]) => [lower(p, inputs, equation, shape)],
  gradient: (g, { inputs: { inputs }, attrs, dy }) => ({
    inputs: inputs.map((_, index) => gradientBy(g, index, inputs, parse(attrs.equation, inputs.length), dy)),
  }),
});
