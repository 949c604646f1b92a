// Pooling. A thread computes one element of the result, so gradients gather from their windows and need no atomics.

import type { Node } from '@haft/compiler';
import type { PoolParams } from '@haft/compiler/internal';
import type { DType } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import type { KernelRequest, PlanBuilder } from '../plan/builder.js';
import type { Emitter } from './emitter.js';
import { beats, expression, identity } from './scalar.js';
import type { Lines } from './text.js';
import { Window } from './window.js';

type Work = Pick<KernelRequest, 'family' | 'reads' | 'writes' | 'body'>;

class Pooling {
  readonly #window: Window;

  constructor(
    private readonly plan: PlanBuilder,
    private readonly input: Node,
    private readonly output: Node,
    params: PoolParams,
  ) {
    this.#window = new Window(input.shape, output.shape, params);
  }

  /** The number of the input pixel at `p`, counted through the whole batch. */
  get pixel(): string {
    return this.#window.flat('batch', 'p', 'in');
  }

  /** How many pixels of the window at `o` are not padding. */
  get covered(): string {
    const lengths = this.#window.axes.map((a) => `greater<Index>(${this.#end(a)} - ${this.#begin(a)}, 0)`);
    return `(T)(${lengths.join(' * ')})`;
  }

  /** Runs `body` at each position `p` in the window at `o`. */
  overWindow(body: Lines): Lines {
    return this.#window.nest((a) => `for (Index p${a} = ${this.#begin(a)}; p${a} < ${this.#end(a)}; p${a}++) {`, body);
  }

  /** Runs `body` for each output element `at` whose window covers `p`. */
  overCovering(body: Lines): Lines {
    const open = (a: number): string => `
      const Index first${a} = greater<Index>(p${a} + pad${a} - taps${a} + stride${a}, 0) / stride${a};
      for (Index o${a} = first${a}; o${a} < out${a} && o${a} * stride${a} <= p${a} + pad${a}; o${a}++) {`;
    const at = `const Index at = ${this.#window.flat('batch', 'o', 'out')} * channels + channel;`;
    return this.#window.nest(open, [at, body]);
  }

  /** Declares `winner`, the pixel of the window's first maximum in `x` or else -1, and its value `best`. */
  findWinner(dtype: DType): Lines {
    const compare = `
      const T other = x[${this.pixel} * channels + channel];
      if (winner < 0 || ${beats('max', dtype, 'other', 'best')}) {
        best = other;
        winner = ${this.pixel};
      }`;
    return ['Index winner = -1;', `T best = ${identity('max', dtype)};`, this.overWindow(compare)];
  }

  forEachOutput(work: Work): void {
    this.#launch(this.output, this.#window.take('batch', 'o', 'out'), work);
  }

  forEachInput(work: Work): void {
    this.#launch(this.input, this.#window.take('batch', 'p', 'in'), work);
  }

  #launch({ dtype, shape }: Node, coordinates: Lines, work: Work): void {
    const count = elementCount(shape);
    const opening = `
      if (thread >= count) return;
      Index batch = thread;
      const Index channel = take(batch, channels);`;
    this.plan.launch({
      ...work,
      types: { T: dtype },
      sizes: { count, channels: shape[shape.length - 1], ...this.#window.sizes },
      threads: count,
      body: [opening, coordinates, work.body],
    });
  }

  #begin(a: number): string {
    return `greater<Index>(o${a} * stride${a} - pad${a}, 0)`;
  }

  #end(a: number): string {
    return `lesser(o${a} * stride${a} - pad${a} + taps${a}, in${a})`;
  }
}

export const maxPool: Emitter<'maxPool'> = (plan, node, [x], y) => {
  const pooling = new Pooling(plan, node.operands[0], node, node.params);
  const body = [pooling.findWinner(node.dtype), 'y[thread] = best;'];
  pooling.forEachOutput({ family: 'max_pool', reads: { x }, writes: { y }, body });
};

export const maxPoolSelect: Emitter<'maxPoolSelect'> = (plan, node, [x, values], y) => {
  const pooling = new Pooling(plan, node.operands[0], node, node.params);
  const body = [pooling.findWinner(node.dtype), 'y[thread] = winner < 0 ? (T)0 : values[winner * channels + channel];'];
  pooling.forEachOutput({ family: 'max_pool_select', reads: { x, values }, writes: { y }, body });
};

export const maxPoolGrad: Emitter<'maxPoolGrad'> = (plan, node, [x, dy], dx) => {
  const pooling = new Pooling(plan, node, node.operands[1], node.params);
  const winners = plan.scratch(
    elementCount(node.shape) < 2 ** 31 ? 'int32' : 'int64',
    elementCount(node.operands[1].shape),
  );
  pooling.forEachOutput({
    family: 'max_pool_winners',
    reads: { x },
    writes: { winners },
    body: [pooling.findWinner(node.dtype), 'winners[thread] = winner;'],
  });
  const addShare = `if (winners[at] == ${pooling.pixel}) total = ${expression('add', node.dtype, ['total', 'dy[at]'])};`;
  pooling.forEachInput({
    family: 'max_pool_grad',
    reads: { winners, dy },
    writes: { dx },
    body: ['T total = 0;', pooling.overCovering(addShare), 'dx[thread] = total;'],
  });
};

export const avgPool: Emitter<'avgPool'> = (plan, node, [x], y) => {
  const pooling = new Pooling(plan, node.operands[0], node, node.params);
  const sum = pooling.overWindow(`total += x[${pooling.pixel} * channels + channel];`);
  const body = ['T total = 0;', sum, `y[thread] = total / ${pooling.covered};`];
  pooling.forEachOutput({ family: 'avg_pool', reads: { x }, writes: { y }, body });
};

export const avgPoolGrad: Emitter<'avgPoolGrad'> = (plan, node, [dy], dx) => {
  const pooling = new Pooling(plan, node, node.operands[0], node.params);
  const body = ['T total = 0;', pooling.overCovering(`total += dy[at] / ${pooling.covered};`), 'dx[thread] = total;'];
  pooling.forEachInput({ family: 'avg_pool_grad', reads: { dy }, writes: { dx }, body });
};
