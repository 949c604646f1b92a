import { fallbackCount, schedule } from '@haft/compiler/internal';
import { jit, memory, rawOp, scope, tensor, variable, variableGrads, zeros } from 'haft';
import { describe, expect, test } from 'vitest';
import { mismatch, readCases } from '../../../fixtures/conformance/compare.mjs';
import { contextsUnderTest, observedContext } from './support/contexts.js';
import { toStored, toTensor } from './support/corpus.js';

const cases = readCases(new URL('../../../fixtures/stateful/cases.jsonl.gz', import.meta.url));
// TensorFlow rounds to float16 after every operation, and Haft only at the end.
const TOLERANCES = { float16: 1e-2, float32: 4e-6, complex64: 4e-6, float64: 1e-14 };

function jitted(program, inputs, signature?) {
  using fn = jit(program, { signature });
  return fn(...inputs);
}

const MODES = {
  eager: (program, inputs) => program(...inputs),
  jit: jitted,
  'free ranks': (program, inputs) =>
    jitted(
      program,
      inputs,
      inputs.map(({ dtype }) => ({ dtype, shape: null })),
    ),
};

async function check(recorded, context, mode) {
  const variables = recorded.variables.map((initial) => variable(toTensor(initial, context)));
  const inputs = recorded.inputs.map((input) => toTensor(input, context));
  const run = () => MODES[mode]((...args) => rawOp(recorded.op, [...variables, ...args], recorded.attrs), inputs);
  const label = `${recorded.name} (${mode})`;
  if (recorded.error) {
    const error = { code: recorded.error, message: expect.stringContaining(recorded.op) };
    expect(run, label).toThrow(expect.objectContaining(error));
  }
  const actual = recorded.error ? variables : [...run(), ...variables];
  const expected = recorded.error ? recorded.variables : [...recorded.outputs, ...recorded.after];
  for (const [index, stored] of expected.entries()) {
    const tolerance = TOLERANCES[stored.dtype];
    expect(mismatch(await toStored(actual[index]), stored, tolerance, tolerance), label).toBeUndefined();
  }
  for (const each of variables) each.dispose();
}

// These come first, as collecting what later tests leave behind would change `memory()`.
describe.each(contextsUnderTest)('recorded cases on $name', ({ context }) => {
  test.each([...new Set(cases.map(({ op }) => op))])('%s does what TensorFlow does', async (op) => {
    const before = { memory: memory(), fallbacks: fallbackCount() };
    for (const recorded of cases.filter((each) => each.op === op)) {
      for (const mode of Object.keys(MODES)) await scope(async () => check(recorded, context, mode));
    }
    expect({ memory: memory(), fallbacks: fallbackCount() }).toEqual(before);
  });
});

describe.each(contextsUnderTest)('variables on $name', ({ context }) => {
  const matrix = () => variable(tensor([1, 2, 3, 4, 5, 6], { shape: [3, 2], context }));
  const ints = (values) => tensor(values, { dtype: 'int32', context });

  test.each([
    ['scatterUpdate', [2], [[4, 8]], [1, 2, 3, 4, 4, 8]],
    ['scatterAdd', [0, 0], 2, [5, 6, 3, 4, 5, 6]],
    ['scatterSub', 1, [1, 2], [1, 2, 2, 2, 5, 6]],
    ['scatterMul', [1, 1], 2, [1, 2, 12, 16, 5, 6]],
    ['scatterDiv', [2], [[5, 4]], [1, 2, 3, 4, 1, 1.5]],
    ['scatterMin', [1], 3.5, [1, 2, 3, 3.5, 5, 6]],
    ['scatterMax', [1], 3.5, [1, 2, 3.5, 4, 5, 6]],
    ['scatterNdUpdate', [[1, 0]], [9], [1, 2, 9, 4, 5, 6]],
    ['scatterNdAdd', [[1, 0]], [9], [1, 2, 12, 4, 5, 6]],
    ['scatterNdSub', [[1, 0]], [9], [1, 2, -6, 4, 5, 6]],
  ])('%s changes the variable, but not a value read before', (method, indices, updates, expected) => {
    for (const wrap of [(fn) => fn, jit]) {
      using table = matrix();
      using before = table.read();
      wrap(() => void table[method](indices, updates))();
      expect([...table.dataSync()]).toEqual(expected);
      expect([...before.dataSync()]).toEqual([1, 2, 3, 4, 5, 6]);
    }
  });

  test.each([
    ['ResourceGather', [2, 0, 2], {}, [1, 1, 0, 0, 2, 2]],
    ['ResourceGather', [[1], [0], [0]], { batch_dims: 1 }, [0, 1, 1, 0, 1, 0]],
    ['ResourceGatherNd', [[1], [1]], {}, [0, 0, 2, 2, 0, 0]],
  ])('the gradient of %s at %j counts the reads of each element', (op, indices, attrs, expected) => {
    using table = matrix();
    const loss = () => rawOp(op, [table, ints(indices)], { dtype: 'float32', ...attrs })[0].sum();
    const gradient = (fn) => variableGrads(fn).grads.get(table);
    for (const found of [gradient(loss), gradient(jit(loss)), jit(() => gradient(loss))()]) {
      expect([...found.dataSync()]).toEqual(expected);
    }
  });

  test('a variable has a value only between its assignment and its destruction', () => {
    const [resource] = rawOp('VarHandleOp', [], { dtype: 'int32', shape: [] }, { context });
    const isInitialized = jit(() => rawOp('VarIsInitializedOp', [resource])[0]);
    expect(isInitialized().item()).toBe(false);
    rawOp('AssignVariableOp', [resource, ints(1)]);
    expect(isInitialized().item()).toBe(true);
    rawOp('DestroyResourceOp', [resource]);
    expect(isInitialized().item()).toBe(false);
    expect(() => rawOp('DestroyResourceOp', [resource], { ignore_lookup_error: false })).toThrow(/holds nothing/);
    expect(() => rawOp('ResourceGather', [resource, ints(0)], { dtype: 'int32' })).toThrow(/has no value/);
  });
});

test.each(['scatterAdd', 'scatterDiv'])('%s touches its rows, not the table', (method) => {
  const programs = [];
  const context = observedContext({ onCompile: (program) => programs.push(program) });
  using table = scope(() => variable(zeros([1000, 64], { context })));
  const scatter = () => void table[method]([7, 999], 2);
  for (const run of [scatter, jit(scatter)]) {
    programs.length = 0;
    run();
    const schedules = programs.map(schedule);
    const isTable = ({ byteLength }) => byteLength === 4 * table.size;
    const writtenBy = (kernel) => kernel.region?.stores.map(({ slot }) => slot) ?? [kernel.result];
    const writers = schedules.flatMap(({ kernels }) => kernels).filter((kernel) => writtenBy(kernel).some(isTable));
    expect(writers.map(({ node }) => node?.primitive)).toEqual(['scatter']);
    expect(schedules.flatMap(({ buffers }) => buffers).find(isTable).donor).toBeDefined();
  }
});
