import { createTracingContext, toStableHlo } from '@haft/backend-mlir';
import { executeOp } from '@haft/core/internal';
import { tensorsIn } from '@haft/tensor/internal';
import * as haft from 'haft';
import { cond, grad, jit, list, tensor, variable, whileLoop } from 'haft';
import { describe, expect, test } from 'vitest';
import { expectNoLeak, failure } from '../../haft/test/support/values.js';
import { numericOps, translatedCases } from './support/corpus.js';
import { PROGRAMS } from './support/programs.js';
import { signatureOf, typeOf, verify } from './support/verify.js';

const VECTOR = { dtype: 'float32', shape: [3] } as const;
const COUNT = { dtype: 'int32', shape: [] } as const;

function halve(x) {
  return whileLoop(
    (h) => h.sum().greater(1),
    (h) => h.sin().mul(0.5),
    x,
  );
}

test('a module is text that names only StableHLO’s ops', () => {
  const w = variable(tensor([1, -0.1, 2e-7]));
  const scale = (x) => ({ 'y"é': x.mul(w).exp() });
  expect(toStableHlo(scale, [{ ...VECTOR, name: 'x' }])).toBe(`module @scale {
  func.func public @main(%arg0: tensor<3xf32> {haft.name = "x"}) -> (tensor<3xf32> {haft.name = "y\\22\\c3\\a9"}) {
    %1 = "stablehlo.constant"() {value = dense<[1.0, -0.1, 2.0e-7]> : tensor<3xf32>} : () -> tensor<3xf32>
    %2 = "stablehlo.multiply"(%arg0, %1) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %3 = "stablehlo.exponential"(%2) : (tensor<3xf32>) -> tensor<3xf32>
    "func.return"(%3) : (tensor<3xf32>) -> ()
  }
}
`);
});

test.each(numericOps(1))('each case of %s is a sound module with TensorFlow’s result types', (op) => {
  for (const { name, module, passed, expected } of translatedCases(op)) {
    verify(module);
    expect(signatureOf(module), name).toEqual({ args: passed.map(typeOf), results: expected.map(typeOf) });
  }
});

test.each(Object.keys(PROGRAMS))('%s: the module is sound, with the types of an eager run', (name) => {
  const { fn, runs, options } = PROGRAMS[name]();
  const module = toStableHlo(fn, runs[0], options);
  verify(module);
  const variables = options?.variables ?? [];
  expect(signatureOf(module)).toEqual({
    args: [...runs[0], ...variables].map(typeOf),
    results: [...tensorsIn(fn(...runs[0])), ...variables].map(typeOf),
  });
});

describe('toStableHlo', () => {
  test('traces in a kMlir context, also within a branch, and takes a jitted or a finished function', () => {
    const kinds = [];
    const note = (x) => {
      kinds.push(x.neg().handle.kind);
      return x.neg();
    };
    expect(
      toStableHlo(
        jit((x) =>
          cond(
            note(x).sum().less(0),
            () => note(x),
            () => x,
          ),
        ),
        [VECTOR],
      ),
    ).toContain('stablehlo.if');
    expect(kinds).toEqual(['kMlir', 'kMlir']);

    const tracer = createTracingContext('mlir', 'negate');
    const fn = tracer.finalize(executeOp(tracer, 'Neg', [tracer.addParameter({ dtype: 'float32', shape: null })]));
    expect(signatureOf(toStableHlo(fn, [VECTOR])).results).toEqual(['tensor<3xf32>']);
    expect(failure(() => toStableHlo(fn, [COUNT])).message).toContain('must be float32');
  });

  test('keeps a long loop and its gradient as loops', () => {
    const step = ([i, h]) => [i.add(1), h.sin()];
    const run = (x) => whileLoop(([i]) => i.less(5000), step, [tensor(0, { dtype: 'int32' }), x])[1].sum();
    const module = toStableHlo(grad(run), [VECTOR]);
    expect(module.match(/stablehlo\.while/g)).toHaveLength(2);
    expect(module).toContain('tensor<5000x3xf32>');
  });

  test('gives the new value of a variable that is assigned, and leaves the variable alone', () => {
    const [total, scale] = [variable(tensor([1, 2, 3]), { name: 'total' }), variable(tensor(2))];
    const module = toStableHlo((x) => total.assignAdd(x.mul(scale)).sum(), [VECTOR]);
    expect(module).toContain('@main(%arg0: tensor<3xf32>) -> (tensor<f32>, tensor<3xf32> {haft.name = "total"})');
    expect([...total.dataSync()]).toEqual([1, 2, 3]);
  });

  test('writes a chain that is longer than the stack is deep', () => {
    const chain = (x) => Array.from({ length: 12_000 }).reduce((h) => h.neg(), x);
    expect(toStableHlo(chain, [VECTOR]).match(/negate/g)).toHaveLength(12_000);
  });

  test('frees all that it makes', () => {
    using w = variable(haft.ones([3]));
    expectNoLeak(() => toStableHlo((x) => halve(x.mul(w).add(tensor([1, 2, 3]))), [VECTOR]));
  });

  const table = new haft.LookupTable([1], [2]);
  const outside = list.empty();
  test.each([
    ['Unique runs on the host', (x) => haft.rawOp('Unique', [x])],
    ['AsString runs on the host', (x) => haft.strings.asString(x)],
    ['LookupTableFindV2 runs on the host', (_, n) => table.lookup(n)],
    ['GatherV2 works on string tensors', (_, n) => haft.gather(tensor(['a']), n)],
    ['Reshape takes a size or an axis from the value of argument 1', (x, n) => x.reshape([n, -1])],
    [
      'the results of the branches are float32[3] and float32[]',
      (x, n) =>
        cond(
          n.less(0),
          () => x,
          () => x.sum(),
        ),
    ],
    [
      'are float32[3] and float32[6]',
      (x) =>
        whileLoop(
          (h) => h.sum().less(9),
          (h) => haft.concat([h, h]),
          x,
        ),
    ],
    ['pass { maxIterations }', (x) => grad((h) => halve(h).sum())(x)],
    ['returns a list', (x) => list.unstack(x)],
    ['a list that was made outside', () => list.length(outside)],
  ])('refuses what StableHLO cannot hold: %s', (text, fn) => {
    expect(failure(() => toStableHlo(fn, [VECTOR, COUNT]), 'UNIMPLEMENTED').message).toContain(text);
  });

  const w = variable(tensor(1));
  test.each([
    ['expected a function', [undefined, [VECTOR]]],
    ['expected a list', [haft.neg, VECTOR]],
    ['argument 0 needs a dtype', [haft.neg, [{ shape: [] }]]],
    ['argument 0 is float32[?], but every size must be given', [haft.neg, [{ dtype: 'float32', shape: [null] }]]],
    ['returns no tensor', [() => 1, []]],
    ['maxIterations must be a positive int32', [haft.neg, [VECTOR], { maxIterations: 0.5 }]],
    ['must list variables', [haft.neg, [VECTOR], { variables: [tensor(1)] }]],
    ['lists one twice', [haft.neg, [VECTOR], { variables: [w, w] }]],
  ])('checks its arguments: %s', (text, args) => {
    expect(failure(() => toStableHlo(...args)).message).toContain(text);
  });
});
