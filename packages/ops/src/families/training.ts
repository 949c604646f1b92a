// Optimizer steps, each of which updates a variable and its slots in one pass.

import { attr, defineOp, FLOATS, mergeDims, requireRank } from '../define/index.js';

export const ResourceApplyAdam = defineOp('ResourceApplyAdam', {
  inputs: {
    var: 'resource',
    m: 'resource',
    v: 'resource',
    beta1_power: 'T',
    beta2_power: 'T',
    lr: 'T',
    beta1: 'T',
    beta2: 'T',
    epsilon: 'T',
    grad: 'T',
  },
  outputs: {},
  attrs: { T: attr.type(FLOATS), use_locking: attr.bool(false), use_nesterov: attr.bool(false) },
  isStateful: true,
  shapes({ beta1_power, beta2_power, lr, beta1, beta2, epsilon }) {
    for (const scalar of [beta1_power, beta2_power, lr, beta1, beta2, epsilon]) requireRank(scalar, 0);
    return [];
  },
  lower(p, inputs, { T, use_nesterov }) {
    const { beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad } = inputs;
    const resources = [inputs.var, inputs.m, inputs.v];
    const [weights, m, v] = resources.map((resource) => p.widen(p.read(resource, T)));
    for (const value of [weights, m, v]) mergeDims(value.shape, grad.shape, 'the shapes of a variable and of grad');
    const rate = p.div(p.mul(lr, p.sqrt(p.sub(1, beta2_power))), p.sub(1, beta1_power));
    const nextM = p.add(m, p.mul(p.sub(grad, m), p.sub(1, beta1)));
    const nextV = p.add(v, p.mul(p.sub(p.mul(grad, grad), v), p.sub(1, beta2)));
    const direction = use_nesterov ? p.add(p.mul(grad, p.sub(1, beta1)), p.mul(beta1, nextM)) : nextM;
    const nextWeights = p.sub(weights, p.div(p.mul(direction, rate), p.add(p.sqrt(nextV), epsilon)));
    for (const [index, value] of [nextWeights, nextM, nextV].entries()) p.write(resources[index], p.cast(value, T));
    return [];
  },
  gradient: null,
});
