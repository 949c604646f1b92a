import { binaryCrossEntropy, crossEntropy, jit, klDivergence, meanSquaredError, tensor, valueAndGrad } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from '../../haft/test/support/contexts.js';
import { expectClose, expectNoLeak, failure } from '../../haft/test/support/values.js';
import { exported, recorded, toTensors } from './recorded.js';

describe.each(contextsUnderTest)('on $name', ({ context }) => {
  const make = (data, dtype?) => tensor(data, { context, dtype });

  test.each(recorded('keras', 'losses'))("$loss $options has Keras's value and gradient", (each) => {
    const args = [each.output, each.target].map((array) => toTensors(array, context));
    const loss = (output, target) => exported(each.loss)(output, target, each.options);
    const signature = [each.output, each.target].map(({ dtype, shape }) => ({ dtype, shape: shape.with(0, null) }));
    for (const f of [valueAndGrad(loss), jit(valueAndGrad(loss), { signature })]) {
      const { value, grad } = f(...args);
      expectClose(value, each.value.values);
      expectClose(grad, each.gradient.values);
    }
    expectNoLeak(() => loss(...args));
  });

  test('a reduction keeps or sums the losses of the examples', () => {
    const logits = make([[[0, Math.log(3)]], [[0, 0]]]);
    const expected = [-Math.log(0.75), Math.log(2)];
    const each = crossEntropy(logits, make([[1], [0]], 'uint8'), { reduction: 'none' });
    expect(each.shape).toEqual([2, 1]);
    expectClose(each, expected);
    expectClose(crossEntropy(logits, make([[1], [0]], 'int64'), { reduction: 'sum' }), expected[0] + expected[1]);
    expectClose(crossEntropy(logits, make([[7], [7]], 'int32'), { ignoreLabel: 7 }), 0);
  });

  test('a column and a vector are compared row by row, never all against all', () => {
    const [column, vector] = [make([[1], [2]]), make([1, 4])];
    expect([meanSquaredError(column, vector).item(), meanSquaredError(vector, column).item()]).toEqual([2, 2]);
    expect(failure(() => meanSquaredError(column, make([[1, 4]]))).message).toMatch(/float32\[1, 2\] does not have/);
  });

  test('extreme logits give finite losses', () => {
    expectClose(binaryCrossEntropy(make([1e4, -1e4, 1e4]), make([1, 0, 0]), { reduction: 'none' }), [0, 0, 1e4]);
    expectClose(klDivergence(make([0, -Infinity]), make([1, 0])), 0);
  });

  test('mistakes are named', () => {
    const logits = make([0, 1, 2, 3]).reshape([2, 2]);
    expect(failure(() => crossEntropy(logits, make([1, 0]))).message).toMatch(/labels float32\[2\] do not fit/);
    expect(failure(() => crossEntropy(logits, make([1, 2], 'int32'))).message).toMatch(/label 2 is not in \[0, 2\)/);
    expect(failure(() => crossEntropy(logits, make(['a', 'b'], 'string'))).message).toMatch(/unique\(labels\)/);
    expect(failure(() => crossEntropy(make([1, 0], 'int32'), logits)).message).toMatch(/output comes first/);
    expect(failure(() => crossEntropy(make([[1]]), make([0], 'int32'))).message).toMatch(/Use binaryCrossEntropy/);
  });
});
