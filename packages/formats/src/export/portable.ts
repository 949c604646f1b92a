// Respells a function in what TensorFlow's CPU kernels take, or says which op stands in the way.

import type { RecordedFunction } from '@haft/backend-graph/internal';
import type { Attrs, ValueSpec } from '@haft/core';
import { findOp } from '@haft/ops/internal';
import { ANONYMOUS } from '../graph/resources.js';
import { widenDTypes } from './portable-dtypes.js';
import {
  putChannelsLast,
  putNormGradientChannelsLast,
  refuseImageOps,
  spellDilations,
  spellGroups,
} from './portable-images.js';
import { buildFunction, type Rule, replay, rewrite } from './rewrite.js';

const COUNTER: ValueSpec = { dtype: 'int32', shape: [] };

/** In Haft these ops make a new resource each time that they run, and in TensorFlow only their anonymous forms do. */
const makeAnonymous: Rule = (g, { def, attrs }) => {
  if (def.name === 'VarHandleOp' && attrs.shared_name !== ANONYMOUS) {
    return g.ops(def.name, [], { ...(attrs as Attrs), shared_name: ANONYMOUS });
  }
  const anonymous = findOp(`Anonymous${def.name.replace(/V2$/, '')}`);
  return anonymous && g.ops(anonymous.name, [], attrs as Attrs);
};

/** TensorFlow joins two tensors or more. */
const skipLoneConcat: Rule = (g, { def, attrs }, inputs) => {
  if (attrs.N !== 1) return undefined;
  if (def.name === 'ConcatOffset') return [g.zerosLike(inputs[1])];
  if (def.name === 'Concat') return [inputs[1]];
  return def.name === 'ConcatV2' ? [inputs[0]] : undefined;
};

/** TensorFlow differentiates a loop only if its first variables are a count of iterations and a limit to them. */
const countIterations: Rule = (g, { def, attrs }, inputs) => {
  if (!def.name.endsWith('While')) return undefined;
  const loop = attrs as { readonly cond: RecordedFunction; readonly body: RecordedFunction };
  const specs = [COUNTER, COUNTER, ...loop.body.inputs];
  const cond = buildFunction(loop.cond.name, specs, (h, args) => replay(h, loop.cond, args.slice(2)));
  const body = buildFunction(loop.body.name, specs, (h, [count, limit, ...args]) => [
    h.add(count, 1),
    limit,
    ...replay(h, loop.body, args),
  ]);
  return g.ops(def.name, [g.size(0), g.size(-1), ...inputs], { cond, body }).slice(2);
};

/** Groups are told from sizes, which are no longer known once a filter has been dilated. */
const RULES = [
  skipLoneConcat,
  putChannelsLast,
  putNormGradientChannelsLast,
  refuseImageOps,
  spellGroups,
  spellDilations,
  widenDTypes,
  makeAnonymous,
];

/** The functions that it calls are left for their own turn. */
export function toPortable(fn: RecordedFunction): RecordedFunction {
  let result = rewrite(fn, countIterations);
  for (let hasChanged = true; hasChanged; ) {
    hasChanged = false;
    result = rewrite(result, (g, op, inputs) => {
      const outputs = RULES.reduce<ReturnType<Rule>>((found, rule) => found ?? rule(g, op, inputs), undefined);
      hasChanged ||= outputs !== undefined;
      return outputs;
    });
  }
  return result;
}
