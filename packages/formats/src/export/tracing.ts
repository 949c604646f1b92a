// Traces what the user wants to export.

import { RecordedFunction } from '@haft/backend-graph/internal';
import { cast, type ImmediateExecutionTensorHandle, type TensorSpec } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { Tensor } from '@haft/tensor';
import { describe, outsideTrace, requireSynchronous, toSpec, traceFunction } from '@haft/tensor/internal';
import { entriesOf, isNamed, type Named } from '../io/named-tensors.js';

/** The type of each input, by its name. A `null` size is free. */
export type InputSpecs = Readonly<Record<string, TensorSpec>>;

/** One tensor is named `output_0`, and those of a list `output_0`, `output_1` and so on. */
export type ExportedOutputs = Named<Tensor> | Tensor | readonly Tensor[];

/** A function from named tensors to named tensors. */
export type ExportedFunction<Specs extends InputSpecs = InputSpecs> = (
  inputs: { readonly [Name in keyof Specs]: Tensor<Specs[Name]['dtype']> },
) => ExportedOutputs;

export interface TracedSignature {
  readonly name: string;
  /** It takes the inputs and then the captures, and gives the outputs. */
  readonly fn: RecordedFunction;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly captures: readonly ImmediateExecutionTensorHandle[];
  release(): void;
}

function namedOutputs(result: unknown, op: string): Map<string, Tensor> {
  const listed = result instanceof Tensor ? [result] : result;
  if (!Array.isArray(listed) && !isNamed(listed)) {
    throw invalidArgument(`${op}: the function must return tensors, such as { logits }, not ${describe(result)}.`);
  }
  const outputs = new Map<string, Tensor>();
  const entries = Array.isArray(listed) ? listed.map((y, index) => [`output_${index}`, y]) : entriesOf(listed, op);
  for (const [name, y] of entries) {
    if (!(y instanceof Tensor)) throw invalidArgument(`${op}: the output '${name}' is ${describe(y)}, not a tensor.`);
    if (y.dtype === 'variant') throw invalidArgument(`${op}: the output '${name}' is a list. Return list.stack of it.`);
    outputs.set(name, y);
  }
  if (outputs.size === 0) throw invalidArgument(`${op}: the function must return at least one tensor.`);
  return outputs;
}

export function traceSignature(op: string, name: string, fn: ExportedFunction, specs: InputSpecs): TracedSignature {
  if (typeof fn !== 'function') throw invalidArgument(`${op}: expected a function to export, not ${describe(fn)}.`);
  if (!isNamed(specs)) {
    const example = "{ x: { dtype: 'float32', shape: [null, 3] } }";
    throw invalidArgument(`${op}: expected the types of the inputs, such as ${example}, not ${describe(specs)}.`);
  }
  const entries = entriesOf(specs, op);
  const inputs = entries.map(([input]) => input);
  const parameters = entries.map(([input, spec]) => toSpec(spec, `${op}: the input '${input}'`));
  const traced = outsideTrace(() =>
    traceFunction({ op, name, parameters }, (args) => {
      const result = fn(Object.fromEntries(inputs.map((input, index) => [input, args[index]])));
      return namedOutputs(requireSynchronous(result, op), op);
    }),
  );
  return {
    name,
    fn: cast(traced.fn, RecordedFunction),
    inputs,
    outputs: [...traced.result.keys()],
    captures: traced.captures as readonly ImmediateExecutionTensorHandle[],
    release: traced.release,
  };
}
