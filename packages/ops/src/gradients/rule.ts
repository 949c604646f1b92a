// Adapts the gradient in an op's definition to the tape.

import type { ForwardOperation, GradientFunction, GradientRule } from '@haft/core';
import { unrefAll } from '@haft/core/internal';
import { bind, byName } from '../define/bind.js';
import type { Handle, OpDef } from '../define/op-def.js';
import { range } from '../define/shapes.js';
import { buildOps } from './op-builder.js';
import { recorder } from './recorder.js';

type Formula = Extract<OpDef['gradient'], (...args: never[]) => unknown>;
type Gradients = Handle | null | readonly (Handle | null)[] | undefined;

function createGradient(def: OpDef, formula: Formula, forward: ForwardOperation): GradientFunction {
  const { inputs, outputs, skipInputIndices } = forward;
  const held = inputs.filter((_, index) => !skipInputIndices.includes(index)).map((input) => input.ref());
  return {
    compute: (context, upstream, needed) =>
      buildOps(context, (g) => {
        const op = bind(def, inputs, forward.attrs, (name) => context.findFunction(name));
        const results = formula(g, {
          inputs: byName(op, inputs),
          outputs,
          attrs: op.attrs,
          y: outputs[0],
          get dy(): Handle {
            return upstream[0] ?? g.zerosLike(outputs[0]);
          },
          upstream,
        });
        const isNeeded = Object.values(byName(op, needed)).map((flags) => [flags].flat().includes(true));
        return Object.keys(def.inputs).flatMap((name, index) => {
          const result = (isNeeded[index] ? results[name] : undefined) as Gradients | (() => Gradients);
          return (typeof result === 'function' ? result() : result) ?? new Array<null>(op.lengths[index]).fill(null);
        });
      }),
    release: () => unrefAll(held),
  };
}

export function gradientRule(def: OpDef): GradientRule | undefined {
  if (def.record) return recorder(def, def.record);
  const formula = def.gradient;
  if (typeof formula !== 'function') return formula;
  return {
    skipInputIndices: def.gradientIgnoresInputs ? range(Object.keys(def.inputs).length) : [],
    create: (forward) => createGradient(def, formula, forward),
  };
}
