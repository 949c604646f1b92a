// Random programs, decoded from lists of numbers so that fast-check can shrink them.

import type { Donation, Node, Program } from '@haft/compiler';
import { ProgramBuilder } from '@haft/compiler/internal';
import type { DType, HostTensor, Shape } from '@haft/core';
import { elementCount, isInteger, isUnsigned } from '@haft/core/internal';
import fc from 'fast-check';
import { host } from './run.js';

export interface Case {
  readonly program: Program;
  readonly inputs: readonly HostTensor[];
}

/** Few sizes, which factor in several ways, so that values often meet and their views often disagree. */
const SHAPES: readonly Shape[] = [[], [3], [2, 3], [3, 2], [6], [3, 3], [6, 6], [2, 3, 6], [4, 9], [3, 4, 3], [0, 3]];
const DTYPES: readonly DType[] = ['float32', 'float32', 'float32', 'float64', 'int32', 'int64', 'uint8', 'int16'];
const NUMBERS = [0, 1, 1, 2, -1, 3, -2, 0.5, -0, 7];
const MAX_ELEMENTS = 256;

class Generator {
  readonly p = new ProgramBuilder();
  readonly values: Node[] = [];
  #state = 1;

  /** Each step reseeds, so that dropping one step leaves the others much as they were. */
  reseed(seed: number): void {
    this.#state = seed;
  }

  below(limit: number): number {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * limit);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }

  tensor(dtype: DType, shape: Shape): HostTensor {
    const values = Array.from({ length: elementCount(shape) }, () => this.pick(NUMBERS));
    return host(isUnsigned(dtype) ? values.map(Math.abs) : values, dtype, shape);
  }

  /** Favours recent values, which makes chains. */
  value(): Node {
    return this.pick(this.below(2) === 0 ? this.values.slice(-3) : this.values);
  }

  /** Some value made to fit a type: reshaped, broadcast from a trailing axis, or else a constant. */
  like(dtype: DType, shape: Shape): Node {
    const counts = [elementCount(shape), elementCount(shape), shape.at(-1) ?? 1, 1];
    const count = this.pick(counts);
    const fitting = this.values.filter((value) => elementCount(value.shape) === count);
    const source = fitting.length > 0 && this.below(5) > 0 ? this.pick(fitting) : undefined;
    const node = source === undefined ? this.p.constant(this.tensor(dtype, [count])) : this.p.cast(source, dtype);
    if (count === counts[0]) return this.p.reshape(node, shape);
    return this.p.broadcastTo(this.p.reshape(node, count === 1 ? [] : [count]), shape);
  }

  partner(x: Node): Node {
    return this.like(x.dtype, x.shape);
  }

  matrix(x: Node): Node {
    return this.p.reshape(x, [elementCount(x.shape.slice(0, -1)), x.shape.at(-1) ?? 1]);
  }

  indices(limit: number): Node {
    const values = Array.from({ length: 3 }, () => this.below(limit + 2) - 1);
    return this.p.constant(host(values, 'int32'));
  }
}

type Move = (g: Generator, x: Node) => Node;

const arithmetic: Move = (g, x) => g.p.binary(g.pick(['add', 'sub', 'mul', 'div', 'max', 'min']), x, g.partner(x));

const transpose: Move = (g, x) => {
  const keyed = x.shape.map((_, axis) => ({ axis, key: g.below(100) }));
  const order = keyed.sort((a, b) => a.key - b.key).map(({ axis }) => axis);
  return g.p.transpose(x, order);
};

/** The same elements as a matrix of any proportions. */
const refactor: Move = (g, x) => {
  const count = elementCount(x.shape);
  const rows = g.pick([1, 2, 2, 3, 3, 4, 6].filter((size) => count % size === 0));
  return g.p.reshape(x, [rows, count / rows]);
};

/** A view whose axes seldom line up with those of another. */
const shuffle: Move = (g, x) => {
  const matrix = refactor(g, x);
  const viewed = g.below(2) === 0 ? g.p.transpose(matrix, [1, 0]) : g.p.reverse(matrix, [g.below(2)]);
  return g.p.reshape(viewed, x.shape);
};

const matmul: Move = (g, x) => {
  const a = g.below(2) === 0 ? g.matrix(x) : transpose(g, g.matrix(x));
  const [transposeA, transposeB] = [g.below(2) === 0, g.below(2) === 0];
  const shape = [a.shape[transposeA ? 0 : 1], g.pick([2, 3, 6])];
  return g.p.matmul(a, g.like(x.dtype, transposeB ? shape.toReversed() : shape), transposeA, transposeB);
};

const MOVES: readonly Move[] = [
  arithmetic,
  arithmetic,
  arithmetic,
  arithmetic,
  transpose,
  transpose,
  refactor,
  (g, x) => shuffle(g, shuffle(g, x)),
  (g, x) => g.p.sub(shuffle(g, x), shuffle(g, g.partner(x))),
  matmul,
  (g, x) => arithmetic(g, matmul(g, x)),
  (g, x) => g.p.unary(g.pick(['neg', 'abs']), x),
  (g, x) => g.p.binary('pow', x, isInteger(x.dtype) ? g.pick([1, 2, 3]) : 1),
  (g, x) => g.p.select(g.p.less(x, g.partner(x)), x, g.partner(x)),
  (g, x) => g.p.cast(g.p.cast(x, g.pick([...DTYPES, 'bool', 'float16', 'bfloat16'])), g.pick(DTYPES)),
  (g, x) => (x.dtype === 'int32' ? g.p.bitcast(x, 'int16', [...x.shape, 2]) : g.p.cast(x, 'int32')),
  (g, x) => (x.dtype === 'int32' ? g.p.cast(g.p.bitcast(x, 'uint32'), 'int64') : g.p.cast(x, 'int32')),
  (g, x) => g.p.reshape(x, g.pick([x.shape, ...SHAPES].filter((to) => elementCount(to) === elementCount(x.shape)))),
  (g, x) => g.p.reverse(x, [g.below(3)]),
  (g, x) => g.p.broadcastTo(x, [g.pick([2, 3]), ...x.shape]),
  (g, x) => {
    const steps = x.shape.map(() => g.pick([1, 1, 2]));
    const starts = x.shape.map((size) => (size > 1 ? g.below(2) : 0));
    const sizes = x.shape.map((size, axis) => Math.ceil((size - starts[axis]) / steps[axis]));
    return g.p.slice(x, starts, sizes, steps);
  },
  (g, x) => g.p.reduce(g.pick(['add', 'max']), g.matrix(x), [g.below(2)]),
  (g, x) => g.p.scan(g.matrix(x), g.below(2), { combine: 'add', exclusive: false, reverse: g.below(2) === 0 }),
  (g, x) => g.p.stack([x, g.partner(x)], g.below(x.shape.length + 1)),
  (g, x) => g.p.pad(g.p.reshape(x, [elementCount(x.shape)]), g.like(x.dtype, []), [elementCount(x.shape) + 3], [1]),
  (g, x) => g.p.gather(g.matrix(x), g.indices(3), 0),
  (g, x) => {
    const base = g.matrix(x);
    const updates = g.like(x.dtype, [3, base.shape[1]]);
    return g.p.reshape(g.p.scatter(g.pick(['add', 'replace']), base, g.indices(3), updates), x.shape);
  },
  (g, x) => {
    const limit = g.pick([5, 200, 200, 200]);
    g.p.check(g.p.equal(g.p.cast(x, 'float32'), limit + 1), `check ${g.values.length} saw {}`, g.p.cast(x, 'int64'));
    return x;
  },
];

function decode(seed: number, steps: readonly number[]): Case {
  const g = new Generator();
  g.reseed(seed);
  const inputs = Array.from({ length: 1 + g.below(4) }, () => g.tensor(g.pick(DTYPES), g.pick(SHAPES)));
  if (g.below(2) === 0) inputs.push(g.tensor(inputs[0].dtype, inputs[0].shape));
  const variables = inputs.map((input) => g.p.input(input));
  g.values.push(...variables);
  for (const step of steps) {
    g.reseed(step);
    const made = g.pick(MOVES)(g, g.value());
    if (elementCount(made.shape) <= MAX_ELEMENTS) g.values.push(made);
  }

  g.reseed(seed + 1);
  const outputs = [...g.values.slice(-1), ...Array.from({ length: g.below(3) }, () => g.value())];
  const donations: Donation[] = [];
  for (const [input, variable] of variables.entries()) {
    if (g.below(4) === 0) continue;
    donations.push({ input, output: outputs.length });
    outputs.push(g.below(2) === 0 ? g.partner(variable) : arithmetic(g, variable));
  }
  return { program: g.p.finish(outputs, donations), inputs };
}

const word = fc.noBias(fc.nat(2 ** 31 - 2));

export const randomCases: fc.Arbitrary<Case> = fc
  .tuple(word, fc.array(word, { maxLength: 40, size: 'max' }))
  .map(([seed, steps]) => decode(seed, steps));
