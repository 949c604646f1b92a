// Optimizer steps, each of which updates a variable and its slots in one pass.

import { attr, type Lowering, type Node, type OpDef } from '../define/index.js';
import { denseStep, sparseStep } from '../define/optimizer-step.js';

const NESTEROV = { use_nesterov: attr.bool(false) };
const UPDATE_SLOTS = { update_slots: attr.bool(true) };

/** A running average, moved towards `sample`. */
function decayed(p: Lowering, average: Node, sample: Node, decay: Node): Node {
  return p.add(average, p.mul(p.sub(sample, average), p.sub(1, decay)));
}

function square(p: Lowering, x: Node): Node {
  return p.mul(x, x);
}

export const ResourceApplyGradientDescent = denseStep('ResourceApplyGradientDescent', {
  slots: ['var'],
  operands: ['alpha', 'delta'],
  update: (p, x) => ({ var: p.sub(x.var, p.mul(x.delta, x.alpha)) }),
});

export const ResourceApplyMomentum = denseStep('ResourceApplyMomentum', {
  slots: ['var', 'accum'],
  operands: ['lr', 'grad', 'momentum'],
  flags: NESTEROV,
  update(p, x, { use_nesterov }) {
    const accum = p.add(p.mul(x.accum, x.momentum), x.grad);
    const direction = use_nesterov ? p.add(x.grad, p.mul(accum, x.momentum)) : accum;
    return { var: p.sub(x.var, p.mul(direction, x.lr)), accum };
  },
});

export const ResourceApplyKerasMomentum = denseStep('ResourceApplyKerasMomentum', {
  slots: ['var', 'accum'],
  operands: ['lr', 'grad', 'momentum'],
  flags: NESTEROV,
  update(p, x, { use_nesterov }) {
    const advance = (velocity: Node): Node => p.sub(p.mul(velocity, x.momentum), p.mul(x.grad, x.lr));
    const accum = advance(x.accum);
    return { var: p.add(x.var, use_nesterov ? advance(accum) : accum), accum };
  },
});

const ADAM_OPERANDS = ['beta1_power', 'beta2_power', 'lr', 'beta1', 'beta2', 'epsilon', 'grad'] as const;
type AdamInputs = Readonly<Record<(typeof ADAM_OPERANDS)[number] | 'var' | 'm' | 'v', Node>>;

function adamMoments(p: Lowering, x: AdamInputs): { m: Node; v: Node } {
  return { m: decayed(p, x.m, x.grad, x.beta1), v: decayed(p, x.v, square(p, x.grad), x.beta2) };
}

function adamWeights(p: Lowering, x: AdamInputs, direction: Node, variance: Node): Node {
  const rate = p.div(p.mul(x.lr, p.sqrt(p.sub(1, x.beta2_power))), p.sub(1, x.beta1_power));
  return p.sub(x.var, p.div(p.mul(direction, rate), p.add(p.sqrt(variance), x.epsilon)));
}

export const ResourceApplyAdam = denseStep('ResourceApplyAdam', {
  slots: ['var', 'm', 'v'],
  operands: ADAM_OPERANDS,
  flags: NESTEROV,
  update(p, x, { use_nesterov }) {
    const { m, v } = adamMoments(p, x);
    const direction = use_nesterov ? p.add(p.mul(x.grad, p.sub(1, x.beta1)), p.mul(x.beta1, m)) : m;
    return { var: adamWeights(p, x, direction, v), m, v };
  },
});

export const ResourceApplyAdamWithAmsgrad = denseStep('ResourceApplyAdamWithAmsgrad', {
  slots: ['var', 'm', 'v', 'vhat'],
  operands: ADAM_OPERANDS,
  isOrdered: true,
  update(p, x) {
    const { m, v } = adamMoments(p, x);
    const vhat = p.max(x.vhat, v);
    return { var: adamWeights(p, x, m, vhat), m, v, vhat };
  },
});

export const ResourceApplyAdaMax = denseStep('ResourceApplyAdaMax', {
  slots: ['var', 'm', 'v'],
  operands: ['beta1_power', 'lr', 'beta1', 'beta2', 'epsilon', 'grad'],
  isOrdered: true,
  update(p, x) {
    const m = decayed(p, x.m, x.grad, x.beta1);
    const v = p.max(p.mul(x.beta2, x.v), p.abs(x.grad));
    const rate = p.div(x.lr, p.sub(1, x.beta1_power));
    return { var: p.sub(x.var, p.mul(rate, p.div(m, p.add(v, x.epsilon)))), m, v };
  },
});

function adagrad(name: string, operands: readonly ('lr' | 'epsilon' | 'grad')[]): OpDef {
  return denseStep(name, {
    slots: ['var', 'accum'],
    operands,
    flags: UPDATE_SLOTS,
    update(p, x, { update_slots }) {
      const accum = update_slots ? p.add(x.accum, square(p, x.grad)) : x.accum;
      const scale = operands.includes('epsilon') ? p.add(p.sqrt(accum), x.epsilon) : p.sqrt(accum);
      return { var: p.sub(x.var, p.div(p.mul(x.grad, x.lr), scale)), accum };
    },
  });
}

export const ResourceApplyAdagrad = adagrad('ResourceApplyAdagrad', ['lr', 'grad']);
export const ResourceApplyAdagradV2 = adagrad('ResourceApplyAdagradV2', ['lr', 'epsilon', 'grad']);

export const ResourceApplyAdadelta = denseStep('ResourceApplyAdadelta', {
  slots: ['var', 'accum', 'accum_update'],
  operands: ['lr', 'rho', 'epsilon', 'grad'],
  update(p, x) {
    const accum = decayed(p, x.accum, square(p, x.grad), x.rho);
    const step = p.mul(p.div(p.sqrt(p.add(x.accum_update, x.epsilon)), p.sqrt(p.add(accum, x.epsilon))), x.grad);
    const accum_update = decayed(p, x.accum_update, square(p, step), x.rho);
    return { var: p.sub(x.var, p.mul(step, x.lr)), accum, accum_update };
  },
});

const RMSPROP_OPERANDS = ['lr', 'rho', 'momentum', 'epsilon', 'grad'] as const;
type RmsPropInputs = Readonly<Record<(typeof RMSPROP_OPERANDS)[number] | 'var' | 'mom', Node>>;

function rmsPropMove(p: Lowering, x: RmsPropInputs, variance: Node): { var: Node; mom: Node } {
  const mom = p.add(p.mul(x.mom, x.momentum), p.div(p.mul(x.grad, x.lr), p.sqrt(p.add(variance, x.epsilon))));
  return { var: p.sub(x.var, mom), mom };
}

export const ResourceApplyRMSProp = denseStep('ResourceApplyRMSProp', {
  slots: ['var', 'ms', 'mom'],
  operands: RMSPROP_OPERANDS,
  update(p, x) {
    const ms = decayed(p, x.ms, square(p, x.grad), x.rho);
    return { ...rmsPropMove(p, x, ms), ms };
  },
});

export const ResourceApplyCenteredRMSProp = denseStep('ResourceApplyCenteredRMSProp', {
  slots: ['var', 'mg', 'ms', 'mom'],
  operands: RMSPROP_OPERANDS,
  update(p, x) {
    const [mg, ms] = [decayed(p, x.mg, x.grad, x.rho), decayed(p, x.ms, square(p, x.grad), x.rho)];
    return { ...rmsPropMove(p, x, p.sub(ms, square(p, mg))), mg, ms };
  },
});

function ftrl(name: string, operands: readonly ('grad' | 'lr' | 'l1' | 'l2' | 'l2_shrinkage' | 'lr_power')[]): OpDef {
  const hasShrinkage = operands.includes('l2_shrinkage');
  return denseStep(name, {
    slots: ['var', 'accum', 'linear'],
    operands,
    flags: { multiply_linear_by_lr: attr.bool(false) },
    isOrdered: true,
    update(p, x, { multiply_linear_by_lr: isScaled }) {
      p.check(isScaled ? p.less(x.lr, 0) : p.lessEqual(x.lr, 0), 'lr must be positive.');
      p.check(p.less(p.min(x.l1, x.l2), 0), 'l1 and l2 must not be negative.');
      p.check(p.greater(x.lr_power, 0), 'lr_power must not be positive.');
      if (hasShrinkage) p.check(p.less(x.l2_shrinkage, 0), 'l2_shrinkage must not be negative.');
      // The flag multiplies every term by lr, so that nothing is divided by it.
      const scaled = (term: Node): Node => (isScaled ? p.mul(term, x.lr) : term);
      const overRate = (term: Node): Node => (isScaled ? term : p.div(term, x.lr));
      const powered = (sum: Node): Node => p.binary('pow', sum, p.neg(x.lr_power));
      const grad = hasShrinkage ? p.add(x.grad, p.mul(p.mul(2, x.l2_shrinkage), x.var)) : x.grad;
      const accum = p.add(x.accum, square(p, x.grad));
      const growth = overRate(p.sub(powered(accum), powered(x.accum)));
      const linear = p.add(x.linear, p.sub(scaled(grad), p.mul(growth, x.var)));
      const quadratic = p.add(overRate(powered(accum)), scaled(p.mul(2, x.l2)));
      const l1 = scaled(x.l1);
      const shrunk = p.div(p.sub(p.select(p.less(linear, 0), p.neg(l1), l1), linear), quadratic);
      return { var: p.select(p.greater(p.abs(linear), l1), shrunk, 0), accum, linear };
    },
  });
}

export const ResourceApplyFtrl = ftrl('ResourceApplyFtrl', ['grad', 'lr', 'l1', 'l2', 'lr_power']);
export const ResourceApplyFtrlV2 = ftrl('ResourceApplyFtrlV2', ['grad', 'lr', 'l1', 'l2', 'l2_shrinkage', 'lr_power']);

export const ResourceSparseApplyMomentum = sparseStep(ResourceApplyMomentum);
export const ResourceSparseApplyKerasMomentum = sparseStep(ResourceApplyKerasMomentum);
export const ResourceSparseApplyAdagrad = sparseStep(ResourceApplyAdagrad);
export const ResourceSparseApplyAdagradV2 = sparseStep(ResourceApplyAdagradV2);
export const ResourceSparseApplyAdadelta = sparseStep(ResourceApplyAdadelta);
export const ResourceSparseApplyRMSProp = sparseStep(ResourceApplyRMSProp);
export const ResourceSparseApplyCenteredRMSProp = sparseStep(ResourceApplyCenteredRMSProp);
export const ResourceSparseApplyFtrl = sparseStep(ResourceApplyFtrl);
export const ResourceSparseApplyFtrlV2 = sparseStep(ResourceApplyFtrlV2);
