// Respells a function so that it takes the values of variables in place of the variables.

import { RecordedFunction } from '@haft/backend-graph/internal';
import type { Attrs, AttrValue } from '@haft/core';
import { specOf, unimplemented } from '@haft/core/internal';
import { type BoundOp, flatInputNames, type OpBuilder } from '@haft/ops/internal';
import { functionsOf } from './effects.js';
import { type Handle, type Rule, rewrite } from './rewrite.js';

/** The op that does to a value what each of these does to a variable. */
const ON_VALUES: Readonly<Record<string, (g: OpBuilder, inputs: readonly Handle[], attrs: Attrs) => Handle[]>> = {
  ReadVariableOp: (_, inputs) => [...inputs],
  Identity: (_, inputs) => [...inputs],
  IdentityN: (_, inputs) => [...inputs],
  DisableCopyOnRead: () => [],
  VarIsInitializedOp: (g) => [g.scalar(1, 'bool')],
  VariableShape: (g, inputs, { out_type }) => g.ops('Shape', inputs, { out_type }),
  ResourceGatherNd: (g, inputs) => g.ops('GatherNd', inputs),
  ResourceGather: (g, inputs, { batch_dims }) =>
    g.ops('GatherV2', [...inputs, g.size(Number(batch_dims))], { batch_dims }),
};

/** The dtypes of the inputs for which `op` was bound. */
function boundDTypes({ def, attrs }: BoundOp): unknown[] {
  return Object.values(def.inputs).flatMap((arg): unknown => {
    if (typeof arg === 'string') return attrs[arg] ?? arg;
    return 'types' in arg ? attrs[arg.types] : new Array(attrs[arg.count] as number).fill(attrs[arg.type] ?? arg.type);
  });
}

/** The last of an op's inputs are the arguments of its functions. */
function freezeCallee(value: unknown, inputs: readonly Handle[]): unknown {
  if (Array.isArray(value)) return value.map((each) => freezeCallee(each, inputs));
  if (!(value instanceof RecordedFunction)) return value;
  const args = inputs.slice(inputs.length - value.inputs.length);
  const specs = value.inputs.map((spec, index) => (spec.dtype === args[index].dtype ? spec : specOf(args[index])));
  return rewrite(value, readFrozen, specs);
}

/** An input that was a `resource` and no longer is one is the value of a variable. */
export const readFrozen: Rule = (g, op, inputs) => {
  const frozen = boundDTypes(op).findIndex((dtype, index) => dtype !== inputs[index].dtype);
  if (frozen < 0) return undefined;
  const { name } = op.def;
  if (Object.hasOwn(ON_VALUES, name)) return ON_VALUES[name](g, inputs, op.attrs as Attrs);
  if (functionsOf(op).length > 0) {
    const attrs = Object.entries(op.attrs).map(([key, value]) => [key, freezeCallee(value, inputs) as AttrValue]);
    return g.ops(name, inputs, { ...Object.fromEntries(attrs), T: undefined, Tin: undefined, Tout: undefined });
  }
  const advice = name === 'RngReadAndSkip' ? 'Give random functions a seed, or use' : 'Use';
  throw unimplemented(
    `${name} changes the variable that is its input '${flatInputNames(op)[frozen]}', and a frozen graph has none. ` +
      `${advice} saveSavedModel.`,
  );
};
