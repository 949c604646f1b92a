// A function as `tf.saved_model.load` revives it: called by keyword, and bound to what it captured.

import type { RecordedFunction } from '@haft/backend-graph/internal';
import type { TensorSpec } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import type { Capture, Captures } from './captures.js';
import { buildFunction, replay } from './rewrite.js';
import type { TracedSignature } from './tracing.js';

export interface NamedSpec extends TensorSpec {
  readonly name: string;
}

export interface BoundFunction {
  /** It takes the inputs and then the captures. */
  readonly fn: RecordedFunction;
  /** Both are in the order in which Python flattens them. */
  readonly inputs: readonly NamedSpec[];
  readonly outputs: readonly NamedSpec[];
  readonly captures: readonly Capture[];
}

const PYTHON_KEYWORDS =
  /^(False|None|True|and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield)$/;

/** The parameter that stands for an input in Python, spelt as TensorFlow spells the keywords of a call. */
export function parameterName(input: string): string {
  const name = input.replace(/[^\p{L}\p{Nd}]/gu, '_');
  if (PYTHON_KEYWORDS.test(name)) return `${name}_`;
  return /^\p{L}/u.test(name) ? name : `arg_${name}`;
}

/** The positions of `keys`, in the order of their code points. */
function sortedPositions(keys: readonly string[]): number[] {
  return [...keys.keys()].sort((a, b) => Buffer.compare(Buffer.from(keys[a]), Buffer.from(keys[b])));
}

export function bindSignature(traced: TracedSignature, captured: Captures): BoundFunction {
  const keywords = traced.inputs.map(parameterName);
  const clash = keywords.findIndex((keyword, index) => keywords.indexOf(keyword) !== index);
  if (clash >= 0) {
    const [a, b] = [keywords.indexOf(keywords[clash]), clash].map((index) => traced.inputs[index]);
    throw invalidArgument(`Python would take the inputs '${a}' and '${b}' for one. Rename either.`);
  }
  const [inputOrder, outputOrder] = [sortedPositions(keywords), sortedPositions(traced.outputs)];
  const inputs = inputOrder.map((index) => ({ ...traced.fn.inputs[index], name: traced.inputs[index] }));
  const used = traced.captures.map((handle) => captured.add(handle));
  const captures = [...new Set(used)];
  const fn = buildFunction(traced.name, [...inputs, ...captures.map((capture) => capture.spec)], (g, args) => {
    const results = replay(g, traced.fn, [
      ...traced.inputs.map((_, index) => args[inputOrder.indexOf(index)]),
      ...used.map((capture) => args[inputs.length + captures.indexOf(capture)]),
    ]);
    return outputOrder.map((index) => results[index]);
  });
  const outputs = outputOrder.map((index, position) => ({ ...fn.outputs[position], name: traced.outputs[index] }));
  return { fn, inputs, outputs, captures };
}
