// Learning rates that change with the step. They are written in ops, so they are part of a jitted step.

import { invalidArgument } from '@haft/core/internal';
import { pow, scope, type Tensor, where } from '@haft/tensor';
import { checkOptions } from '@haft/tensor/internal';
import { checkRanges, checkSizes } from '../checks.js';

type Scalar = Tensor<'float64'>;

/** Gives the learning rate from the number of steps taken so far, which starts at 0. */
export type Schedule = (step: Scalar) => Scalar;

interface WarmupOptions {
  /** The rate at the start, or after the warm-up. */
  readonly from: number;
  /** Over this many steps the rate first rises evenly from 0. The default is 0. */
  readonly warmup?: number;
}

/** The options of `cosine` and `linear`. */
export interface DecayOptions extends WarmupOptions {
  /** The rate at the end, where it then stays. The default is 0. */
  readonly to?: number;
  /** The step at which it ends, counting those of the warm-up. */
  readonly steps: number;
}

/** The options of `exponential` and `stepwise`. */
export interface FactorOptions extends WarmupOptions {
  /** What the rate is multiplied by in `every` steps. */
  readonly factor: number;
  readonly every: number;
}

function afterWarmup(owner: string, { from, warmup = 0 }: WarmupOptions, rate: Schedule): Schedule {
  checkRanges(owner, { from, warmup });
  return (step) =>
    scope(() =>
      warmup === 0 ? rate(step) : where(step.less(warmup), step.mul(from / warmup), rate(step.sub(warmup))),
    );
}

/** `remaining` falls from 1 to 0 as its argument rises from 0 to 1. */
function decay(owner: string, options: DecayOptions, remaining: (progress: Scalar) => Scalar): Schedule {
  checkOptions(owner, options, ['from', 'to', 'steps', 'warmup']);
  const { from, to = 0, steps, warmup = 0 } = options;
  checkSizes(owner, { steps });
  checkRanges(owner, { to, warmup });
  if (warmup >= steps) throw invalidArgument(`${owner}: a warmup of ${warmup} leaves none of the ${steps} steps.`);
  return afterWarmup(owner, options, (step) => {
    const progress = step.div(steps - warmup).minimum(1);
    return remaining(progress)
      .mul(from - to)
      .add(to);
  });
}

function multiplied(owner: string, options: FactorOptions, times: (periods: Scalar) => Scalar): Schedule {
  checkOptions(owner, options, ['from', 'factor', 'every', 'warmup']);
  const { from, factor, every } = options;
  checkSizes(owner, { every });
  checkRanges(owner, { factor });
  return afterWarmup(owner, options, (step) => pow(factor, times(step.div(every))).mul(from));
}

/** Falls along half a cosine wave. */
export function cosine(options: DecayOptions): Schedule {
  return decay('cosine', options, (progress) => progress.mul(Math.PI).cos().add(1).div(2));
}

/** Falls along a straight line. */
export function linear(options: DecayOptions): Schedule {
  return decay('linear', options, (progress) => progress.neg().add(1));
}

/** Shrinks a little in each step. */
export function exponential(options: FactorOptions): Schedule {
  return multiplied('exponential', options, (periods) => periods);
}

/** Stays level for `every` steps, then drops by `factor`. */
export function stepwise(options: FactorOptions): Schedule {
  return multiplied('stepwise', options, (periods) => periods.floor());
}
