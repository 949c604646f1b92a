// Runs the recorded cases of a corpus in every way that an op can be reached.

import { readFileSync } from 'node:fs';
import { fallbackCount } from '@haft/compiler/internal';
import { jit, memory, rawOp, StatusError, scope, Tensor, vjp } from 'haft';
import { describe, expect, test } from 'vitest';
import { decode, mismatch, readCases } from '../../../../fixtures/conformance/compare.mjs';
import { contextsUnderTest } from './contexts.js';

const folder = new URL('../../../../fixtures/conformance/ops/', import.meta.url);

export const corpusIndex = JSON.parse(readFileSync(new URL('index.json', folder), 'utf8'));

export function toTensor(stored, context) {
  const { dtype, shape, bytes, strings } = decode(stored);
  return Tensor.fromBytes(strings ?? bytes, { dtype, shape, context });
}

export async function toStored(tensor) {
  const { dtype, shape } = tensor;
  return { dtype, shape, [dtype === 'string' ? 'strings' : 'bytes']: await tensor.bytes() };
}

/** JSON has no infinity or NaN. */
function decodeAttrs(attrs) {
  const special = new Map([
    ['inf', Infinity],
    ['-inf', -Infinity],
    ['nan', NaN],
  ]);
  const decodeValue = (value) => (Array.isArray(value) ? value.map(decodeValue) : (special.get(value) ?? value));
  return Object.fromEntries(Object.entries(attrs).map(([name, value]) => [name, decodeValue(value)]));
}

/** The case as a function from its inputs and cotangents to its outputs and gradients. */
export function programOf({ op, attrs, grad }, context) {
  const forward = (...inputs) => rawOp(op, inputs, decodeAttrs(attrs), { context });
  return (inputs, cotangents) => {
    if (!grad) return { outputs: forward(...inputs), gradients: [] };
    const { outputs, pullback } = vjp(forward, inputs);
    return { outputs, gradients: pullback(cotangents) };
  };
}

function callJitted(program, args, signature?) {
  using jitted = jit(program, { signature });
  return jitted(...args);
}

function freed(args, shapeFor) {
  return args.map((list) => list.map((x) => x && { dtype: x.dtype, shape: shapeFor(x) }));
}

/** The gradient of a whole function, derived from its graph rather than from the callback. */
function throughCall(recorded, context, [inputs, cotangents]) {
  using forward = jit((...args) => rawOp(recorded.op, args, decodeAttrs(recorded.attrs), { context }));
  if (!recorded.grad) return { outputs: forward(...inputs), gradients: [] };
  const { outputs, pullback } = vjp(forward, inputs);
  return { outputs, gradients: pullback(cotangents) };
}

const MODES = {
  eager: (recorded, context, args) => programOf(recorded, context)(...args),
  jit: (recorded, context, args) => callJitted(programOf(recorded, context), args),
  'free sizes': (recorded, context, args) =>
    callJitted(
      programOf(recorded, context),
      args,
      freed(args, (x) => x.shape.map(() => null)),
    ),
  'free ranks': (recorded, context, args) =>
    callJitted(
      programOf(recorded, context),
      args,
      freed(args, () => null),
    ),
  'a call under a tape': throughCall,
};

async function problemWith(recorded, context, run, feed) {
  const inputs = recorded.inputs.map((input) => feed(toTensor(input, context)));
  const cotangents = recorded.grad?.cotangents.map((each) => each && toTensor(each, context)) ?? [];
  let results: { outputs: Tensor[]; gradients: (Tensor | null)[] };
  try {
    results = run(recorded, context, [inputs, cotangents]);
    await context.wait();
  } catch (error) {
    await context.wait().catch(() => context.clearError());
    const isExpected = error instanceof StatusError && error.code === recorded.error;
    return isExpected && error.message.includes(recorded.op) ? undefined : `threw ${error.stack}`;
  }
  if (recorded.error) return `did not throw ${recorded.error}`;
  if (results.outputs.length !== recorded.outputs.length) return `gave ${results.outputs.length} outputs`;
  const comparisons = [
    ...recorded.outputs.map((expected, index) => [`output ${index}`, results.outputs[index], expected]),
    ...(recorded.grad?.inputs ?? []).map((expected, index) => [
      `gradient ${index}`,
      results.gradients[index],
      expected,
    ]),
  ];
  for (const [what, actual, expected] of comparisons) {
    const difference = mismatch(actual && (await toStored(actual)), expected, recorded.rtol, recorded.atol);
    if (difference) return `${what}: ${difference}`;
  }
  return undefined;
}

/** Runs an op's cases, and lists what is wrong with their values, gradients and error codes. */
export async function corpusProblems(op, { context, modes = Object.keys(MODES), feed = (x) => x }) {
  const cases = readCases(new URL(`${op}.jsonl.gz`, folder));
  expect(cases).toHaveLength(corpusIndex[op].cases);
  const problems = [];
  for (const mode of modes) {
    for (const recorded of cases) {
      const problem = await scope(async () => problemWith(recorded, context, MODES[mode], feed));
      if (problem) problems.push(`${recorded.name} (${mode}): ${problem}`);
    }
  }
  return problems;
}

/** Checks each op's cases, and that nothing leaks, or falls back to another device unless it `fallsBack`. */
export function describeCorpus(ops, contexts = contextsUnderTest) {
  describe.each(ops)('%s', (op) => {
    test.each(contexts)('on $name', async (setting) => {
      const before = { memory: memory(), fallbacks: fallbackCount() };
      expect(await corpusProblems(op, setting)).toEqual([]);
      expect(memory()).toEqual(before.memory);
      if (!setting.fallsBack) expect(fallbackCount()).toBe(before.fallbacks);
    });
  });
}
