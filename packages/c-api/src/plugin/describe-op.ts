// Checks an op, and spells it as a plug-in is shown it.

import type { CustomOperation } from '@haft/backend-custom-device';
import type { DType, ImmediateExecutionTensorHandle as Handle, TensorType } from '@haft/core';
import { dtypeSize, isFullyKnown } from '@haft/core/internal';
import { dataTypeOf } from '@haft/formats/internal';
import { type BoundOp, bind, findOp, type InferenceInput, inferOutputs } from '@haft/ops/internal';
import type { NativeAttr, NativeType } from '../addon.js';
import { ATTR_KINDS, type AttrKind, parseKind } from '../attr-kinds.js';

export interface DescribedOp {
  readonly attrs: readonly NativeAttr[];
  readonly outputs: readonly TensorType[];
}

type Spelling = (value: never) => NativeAttr['values'][number];

const SPELLINGS: Readonly<Partial<Record<AttrKind, Spelling>>> = {
  string: (text: string) => text,
  int: (value: number | bigint) => value,
  float: (value: number) => value,
  bool: (value: boolean) => Number(value),
  type: (dtype: DType) => dataTypeOf(dtype),
};

export function hasFixedSize({ dtype }: { readonly dtype: DType }): boolean {
  return dtypeSize(dtype) > 0;
}

export function nativeType({ dtype, shape }: TensorType): NativeType {
  return { dataType: dataTypeOf(dtype), shape };
}

function nativeAttrs({ def, attrs }: BoundOp): NativeAttr[] {
  return Object.entries(def.attrs).flatMap(([name, spec]) => {
    const { kind, isList } = parseKind(spec.kind);
    const spell = SPELLINGS[kind];
    if (spell === undefined || name.startsWith('_')) return [];
    const values = ([attrs[name]].flat() as never[]).map((value) => spell(value));
    return [{ name, kind: ATTR_KINDS.indexOf(kind), isList, values }];
  });
}

function inferenceInput(input: Handle): InferenceInput {
  return { dtype: input.dtype, shape: input.shape, requiredValue: () => input.resolve() };
}

/** Undefined for an op that a plug-in could not be told all about: one with state, or with outputs of unknown shape. */
export function describeOp({ name, inputs, attrs }: CustomOperation): DescribedOp | undefined {
  const def = findOp(name);
  if (def === undefined || def.isStateful || !inputs.every(hasFixedSize)) return undefined;
  if (Object.values(def.attrs).some((spec) => spec.default === undefined && /func|tensor/.test(spec.kind))) {
    return undefined;
  }
  const op = bind(def, inputs, attrs, () => undefined);
  const outputs = inferOutputs(op, inputs.map(inferenceInput));
  if (!outputs.every((output) => hasFixedSize(output) && isFullyKnown(output.shape))) return undefined;
  return { attrs: nativeAttrs(op), outputs: outputs as TensorType[] };
}
