import type { AttrValue } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { findOp } from '@haft/ops/internal';
import type { Context } from '../execution/contexts.js';
import { dispatch, liveHandle } from '../execution/dispatch.js';
import { toHost } from '../execution/host-transfer.js';
import { requireTensor } from '../execution/operands.js';
import { outsideTrace } from '../execution/state.js';
import { requireOptions } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';

/** The options of `rawOp`. */
export interface RawOpOptions {
  /** Where to run an op that has no inputs. */
  readonly context?: Context;
}

/** Attributes by TensorFlow's names. A type is a dtype's name, and a tensor attribute is a tensor. */
export type RawAttrs = Readonly<Record<string, AttrValue | Tensor | undefined>>;

function attrValue(value: RawAttrs[string]): AttrValue | undefined {
  if (!(value instanceof Tensor)) return value;
  return outsideTrace(() => toHost(value, 'rawOp'));
}

/**
 * Runs any op, or a registered function, by its TensorFlow name. Inputs are flat, with lists spliced in, and the
 * attributes that they imply, such as `T` and `N`, may be left out. Where the op takes a resource, pass a variable.
 */
export function rawOp(
  name: string,
  inputs: readonly Tensor[],
  attrs: RawAttrs = {},
  options: RawOpOptions = {},
): Tensor[] {
  if (typeof name !== 'string') throw invalidArgument(`rawOp: expected the name of an op, not ${describe(name)}.`);
  requireOptions(attrs, name);
  requireOptions(options, name);
  if (!Array.isArray(inputs))
    throw invalidArgument(`${name}: the inputs must be a list of tensors, not ${describe(inputs)}.`);
  const def = findOp(name);
  const stray = def && Object.keys(attrs).find((key) => !Object.hasOwn(def.attrs, key) && !key.startsWith('_'));
  if (def && stray) {
    throw invalidArgument(
      `${name}: it has no attribute ${stray}. It has: ${Object.keys(def.attrs).join(', ') || 'none'}.`,
    );
  }
  const declared = Object.values(def?.inputs ?? {});
  const flat = inputs.map((input, index) => {
    const tensor = requireTensor(input, name);
    return declared[index] === 'resource' ? liveHandle(tensor, name) : tensor;
  });
  const values = Object.fromEntries(Object.entries(attrs).map(([key, value]) => [key, attrValue(value)]));
  return dispatch(name, flat, values, options.context);
}
