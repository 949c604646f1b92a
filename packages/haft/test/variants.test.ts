import { grad, jit, list, rawOp, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { cpu } from './support/contexts.js';
import { expectNoLeak, failure, values } from './support/values.js';

const op = (name, inputs, attrs = {}) => rawOp(name, inputs, attrs, { context: cpu })[0];
const ints = (data) => tensor(data, { dtype: 'int32' });
const element_dtype = 'float32';

describe.each([
  ['eagerly', (f) => f],
  ['under jit', jit],
])('%s', (_, wrap) => {
  const contentOf = (optional) =>
    op('OptionalGetValue', [optional], { output_types: ['float32'], output_shapes: [[]] });

  test('an optional holds a value or none, and carries gradients', () => {
    expectNoLeak(() => {
      const product = (x) => {
        const optional = op('OptionalFromValue', [x]);
        return contentOf(optional).mul(contentOf(optional));
      };
      const has = wrap((x) =>
        [op('OptionalFromValue', [x]), op('OptionalNone', [])].map((each) => op('OptionalHasValue', [each])),
      );
      expect(has(tensor(1)).map((flag) => flag.item())).toEqual([true, false]);
      expect([wrap(product)(tensor(3)).item(), grad(wrap(product))(tensor(3)).item()]).toEqual([9, 6]);
      expect(failure(wrap(() => contentOf(op('OptionalNone', [])))).message).toMatch(/has no value/);
    });
  });

  test('a vector of lists is pushed to and joined, list by list', () => {
    expectNoLeak(() => {
      const f = wrap((x) => {
        const batch = op('Pack', [list.unstack(x), list.empty()]);
        const pushed = op('TensorListPushBackBatch', [batch, tensor([8, 9])]);
        const lists = rawOp('Unpack', [op('TensorListConcatLists', [pushed, batch], { element_dtype })], { num: 2 });
        const joined = op('TensorListConcatLists', lists.toReversed(), { element_dtype });
        return [...lists, joined].map((each) => op('TensorListStack', [each, ints(-1)], { element_dtype }));
      });
      expect(f(tensor([1, 2])).map(values)).toEqual([[1, 2, 8, 1, 2], [9], [9, 1, 2, 8, 1, 2]]);
    });
  });
});

test('a batch of gradients for a tensor array starts as zeros with the batch axes in front', () => {
  const [array, flow] = rawOp('TensorArrayV3', [ints(1)], { dtype: 'float32' });
  rawOp('TensorArrayWriteV3', [array, ints(0), tensor([1, 2]), flow]);
  const gradients = op('TensorArrayGradWithShape', [array, flow, ints([3])], { source: 'g' });
  const zeros = op('TensorArrayReadV3', [gradients, ints(0), flow], { dtype: 'float32' });
  expect([zeros.shape, values(zeros)]).toEqual([
    [3, 2],
    [0, 0, 0, 0, 0, 0],
  ]);
});

test('FakeParam has the dtype and the known sizes that it is asked for', () => {
  expect(op('FakeParam', [], { dtype: 'int32', shape: [null, 2] })).toMatchObject({ dtype: 'int32', shape: [0, 2] });
});
