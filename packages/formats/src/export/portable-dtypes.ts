// Haft runs some ops on dtypes for which TensorFlow has no kernel. Most can be computed in a wider one.

import type { Attrs, DType } from '@haft/core';
import { dtypeSize, isHalf, isInteger, unimplemented } from '@haft/core/internal';
import { type BoundOp, declaredLength, type OpDef } from '@haft/ops/internal';
import { MISSING_KERNELS } from './missing-kernels.js';
import type { Rule } from './rewrite.js';

let missing: ReadonlyMap<string, readonly string[]> | undefined;

function missingDTypes(key: string): readonly string[] | undefined {
  const lines = (): string[][] => MISSING_KERNELS.split('\n').map((line) => line.split(' '));
  missing ??= new Map(lines().map(([name, ...dtypes]) => [name, dtypes]));
  return missing.get(key);
}

/** Dtypes that hold every value of `dtype`. Haft too computes on half floats in float32, and integers wrap. */
function widerThan(dtype: DType): DType[] {
  if (isHalf(dtype)) return ['float32'];
  if (dtype !== 'bool' && !isInteger(dtype)) return [];
  return (['int32', 'int64'] as const).filter((wider) => dtypeSize(wider) > dtypeSize(dtype));
}

/** The type attribute, or the fixed dtype, of each of an op's flat inputs or outputs. */
function typeAttrsOf(args: OpDef['inputs'], { attrs }: BoundOp): string[] {
  return Object.values(args).flatMap((arg) => {
    const type = typeof arg === 'string' ? arg : 'type' in arg ? arg.type : arg.types;
    return new Array<string>(declaredLength(arg, attrs) as number).fill(type);
  });
}

export const widenDTypes: Rule = (g, op, inputs) => {
  const { def } = op;
  if (missingDTypes(def.name) !== undefined) throw unimplemented(`TensorFlow has no CPU kernel for ${def.name}.`);
  const lacks = (attr: string, dtype: unknown): boolean =>
    missingDTypes(`${def.name}.${attr}`)?.includes(dtype as string) === true;
  const attr = Object.keys(def.attrs).find((name) => lacks(name, op.attrs[name]));
  if (attr === undefined) return undefined;

  const dtype = op.attrs[attr] as DType;
  // A variable keeps its dtype, and wider random integers would be other numbers.
  const isBound = inputs.some((input) => input.dtype === 'resource') || attr === 'dtype';
  const wider = isBound ? undefined : widerThan(dtype).find((each) => !lacks(attr, each));
  if (wider === undefined) {
    throw unimplemented(`TensorFlow has no CPU kernel for ${def.name} on ${dtype}. Cast to another dtype first.`);
  }
  const [inputTypes, outputTypes] = [typeAttrsOf(def.inputs, op), typeAttrsOf(def.outputs, op)];
  const widened = inputs.map((input, index) => (inputTypes[index] === attr ? g.cast(input, wider) : input));
  const outputs = g.ops(def.name, widened, { ...(op.attrs as Attrs), [attr]: wider });
  return outputs.map((output, index) => (outputTypes[index] === attr ? g.cast(output, dtype) : output));
};
