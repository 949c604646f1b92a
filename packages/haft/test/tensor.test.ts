import { inspect } from 'node:util';
import * as haft from 'haft';
import {
  concat,
  conv2d,
  createContext,
  fill,
  grad,
  jit,
  maxPool2d,
  oneHot,
  ones,
  range,
  rawOp,
  stack,
  Tensor,
  tensor,
  variable,
  vjp,
  where,
  zeros,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest, cpu, reference } from './support/contexts.js';
import { expectClose, expectNoLeak, failure, values } from './support/values.js';

describe.each(contextsUnderTest)('on $name', ({ context }) => {
  const make = (data, options = {}) => tensor(data, { context, ...options });

  describe('making and reading', () => {
    test.each([
      [1.5, 'float32', []],
      [
        [
          [1, 2],
          [3, 4],
        ],
        'float32',
        [2, 2],
      ],
      [[2n ** 62n + 1n], 'int64', [1]],
      [[true, false], 'bool', [2]],
      [['\ufeffé', ''], 'string', [2]],
      [[{ re: 1, im: -2 }], 'complex64', [1]],
      [[[], []], 'float32', [2, 0]],
    ])('case %# keeps its values, also as bytes', async (data, dtype, shape) => {
      const x = make(data);
      expect([x.dtype, x.shape, await x.toArray()]).toEqual([dtype, shape, data]);
      expect(await Tensor.fromBytes(await x.bytes(), { dtype, shape, context }).toArray()).toEqual(data);
    });

    test('a typed array keeps its dtype, and is copied both ways', async () => {
      const source = new Int32Array([1, 2, 3, 4]);
      const x = make(source, { shape: [2, 2] });
      source.fill(9);
      (await x.data()).fill(8);
      expect(x.dataSync()).toEqual(new Int32Array([1, 2, 3, 4]));
    });

    test('half floats read as float32, and are stored in two bytes', async () => {
      const x = make([1, 0.1], { dtype: 'float16' });
      expect(x.dataSync()).toEqual(new Float32Array([1, 0.0999755859375]));
      expect(await x.bytes()).toEqual(new Uint8Array([0x00, 0x3c, 0x66, 0x2e]));
    });

    test('bytes may be misaligned, or part of a Buffer', () => {
      const bytes = Buffer.from([9, 0, 0, 0x80, 0x3f]).subarray(1);
      expect(Tensor.fromBytes(bytes, { dtype: 'float32', shape: [], context }).item()).toBe(1);
    });

    test('console.log shows the dtype, the shape and the values', () => {
      expect(
        inspect(
          make([
            [1, 0.1],
            [3, 4],
          ]),
        ),
      ).toBe('Tensor float32[2, 2]\n[[1, 0.1],\n [3, 4]]');
      expect(inspect(range(0, 1000, { dtype: 'int32', context }))).toBe(
        'Tensor int32[1000] [0, 1, 2, ..., 997, 998, 999]',
      );
      expect(inspect(variable(make(true)))).toBe('Variable bool[] true');
    });

    test('toArray refuses what would exhaust the heap', async () => {
      await expect(zeros([2 ** 40, 0], { context }).toArray()).rejects.toMatchObject({ code: 'RESOURCE_EXHAUSTED' });
    });

    test('a shape cannot be changed from outside', () => {
      expect(() => make([1]).shape.push(2)).toThrow(TypeError);
    });
  });

  describe('functions', () => {
    const m = () =>
      make([
        [1, 2, 3],
        [4, 5, 6],
      ]);
    const image = () => range(0, 16, { context }).reshape([1, 4, 4, 1]);

    test.each([
      [
        'a chain',
        () => m().matmul(m(), { transposeB: true }).sub(20).relu(),
        [
          [0, 12],
          [12, 57],
        ],
      ],
      [
        'a scalar on the left',
        () => haft.sub(1, m()),
        [
          [0, -1, -2],
          [-3, -4, -5],
        ],
      ],
      [
        'an array beside a tensor',
        () => m().mul([1, 0, -1]),
        [
          [1, 0, -3],
          [4, 0, -6],
        ],
      ],
      [
        'a batched product',
        () => stack([m(), m()]).matmul([[1], [1], [1]]),
        [
          [[6], [15]],
          [[6], [15]],
        ],
      ],
      ['sum over an axis', () => m().sum(-1, { keepDims: true }), [[6], [15]]],
      ['mean of all', () => m().mean(), 3.5],
      ['argMax', () => m().argMax(), [2, 2]],
      ['softmax over the first axis', () => zeros([2, 1], { context }).softmax(0), [[0.5], [0.5]]],
      [
        'where',
        () => where(m().greater(3), m(), 0),
        [
          [0, 0, 0],
          [4, 5, 6],
        ],
      ],
      [
        'transpose',
        () => m().transpose(),
        [
          [1, 4],
          [2, 5],
          [3, 6],
        ],
      ],
      ['concat', () => concat([m(), [[7, 8, 9]]]).slice(-1), [7, 8, 9]],
      [
        'split',
        () => m().split([1, -1], 1)[1],
        [
          [2, 3],
          [5, 6],
        ],
      ],
      ['unstack', () => m().unstack(1)[2], [3, 6]],
      ['pad', () => make([1]).pad([[1, 2]], 7), [7, 1, 7, 7]],
      [
        'gather',
        () => m().gather([2, 0], { axis: 1 }),
        [
          [3, 1],
          [6, 4],
        ],
      ],
      ['a slice in text', () => m().slice('::-1, None, 1:'), [[[5, 6]], [[2, 3]]]],
      [
        'a slice in numbers',
        () =>
          m()
            .slice('...', [null, null, 2])
            .slice(make(1, { dtype: 'int32' })),
        [4, 6],
      ],
      [
        'an empty subscript',
        () => m().slice(),
        [
          [1, 2, 3],
          [4, 5, 6],
        ],
      ],
      [
        'oneHot',
        () => oneHot([1, 5], 2, { context }),
        [
          [0, 1],
          [0, 0],
        ],
      ],
      ['fill', () => fill([2], 'a', { context }), ['a', 'a']],
      [
        'cumsum',
        () => m().cumsum(1, { reverse: true }),
        [
          [6, 5, 3],
          [15, 11, 6],
        ],
      ],
      [
        'conv2d',
        () => conv2d(image(), ones([2, 2, 1, 1], { context }), { strides: 2 }).reshape([-1]),
        [10, 18, 42, 50],
      ],
      [
        'maxPool2d',
        () => maxPool2d(image(), { size: 2 }).squeeze(),
        [
          [5, 7],
          [13, 15],
        ],
      ],
    ])('%s', async (_, compute, expected) => {
      expect(await compute().toArray()).toEqual(expected);
      expect(await jit(compute)().toArray()).toEqual(expected);
      expectNoLeak(compute);
    });

    test('a scalar takes the dtype of the tensor', () => {
      expect(
        make(1n)
          .add(2 ** 53)
          .item(),
      ).toBe(2n ** 53n + 1n);
      expect(make(0, { dtype: 'float64' }).add(0.1).item()).toBe(0.1);
    });
  });

  describe('errors name the op, the values and the line of the caller', () => {
    const disposed = () => {
      const x = make([1]);
      x.dispose();
      return x;
    };

    test.each([
      [
        () => zeros([32, 784], { context }).matmul(zeros([128, 784], { context })),
        /MatMul: .*784 columns, b has 128 rows.*transposeB.*float32\[32, 784\]/s,
      ],
      [() => make([1, 2]).add(make([1, 2, 3])), /AddV2: the shapes \[2\] and \[3\]/],
      [() => make([1]).add(make([1n])), /AddV2: x is float32 but y is int64/],
      [() => make([1], { dtype: 'int32' }).add(0.5), /AddV2: int32 cannot hold 0.5/],
      [() => make([1], { dtype: 'uint8' }).mul(256), /Mul: uint8 cannot hold 256/],
      [() => make([1], { dtype: 'float16' }).mul(1e6), /Mul: float16 cannot hold 1000000/],
      [() => make([1]).add(undefined), /AddV2: float32 cannot hold undefined/],
      [() => make([1], { dtype: 'int32' }).exp(), /Exp: the dtype of x is 'int32'/],
      [() => make([1]).sum(3), /Sum: axis 3/],
      [() => make([1]).gather([4]), /GatherV2: index 4 is not in \[0, 1\)/],
      [() => make([1]).cast('float'), /Cast: attribute DstT is 'float'/],
      [
        () =>
          rawOp('MaxPool', [zeros([1, 2, 2, 1], { context })], {
            ksize: [1, 1, 1, 1],
            strides: [1, 1, 1, 1],
            padding: 'FULL',
          }),
        /MaxPool: attribute padding is 'FULL'/,
      ],
      [
        () => rawOp('MatMul', [make([[1]]), make([[1]])], { transposeA: true }),
        /MatMul: it has no attribute transposeA/,
      ],
      [() => make([[1, 2], [3]]), /tensor: the array is ragged: expected a list of 2, but found a list of 1 at \[1\]/],
      [() => make([1, [2]]), /tensor: the array is ragged/],
      [() => make([1, 'a']), /tensor: float32 cannot hold 'a' at \[1\]/],
      [() => make([1, 2, 3], { shape: [2, 2] }), /tensor: 3 values cannot fill the shape \[2, 2\]/],
      [() => make([1, 2]).item(), /item: .*float32\[2\]/],
      [() => zeros([-1], { context }), /Fill: dims has a negative size/],
      [() => grad((x) => x.matmul(x))(make([[1, 2]])), /MatMul: the inner dimensions differ/],
      [
        () => jit((x) => x.reshape([5]), { signature: [{ dtype: 'float32', shape: [null] }] })(make([1])),
        /Reshape: 1 elements/,
      ],
      [() => disposed().neg(), /Neg: a float32\[1\] tensor was used after it was disposed/, 'FAILED_PRECONDITION'],
      [() => disposed().dataSync(), /dataSync: .*disposed/, 'FAILED_PRECONDITION'],
      [() => zeros([1e6, 1e6], { context }), /Fill: /, 'RESOURCE_EXHAUSTED'],
      [() => zeros([1e9, 1e9, 1e9], { context }), /Fill: .*float32\[1000000000, /, 'RESOURCE_EXHAUSTED'],
      [
        () => ones([1e6, 1], { context }).add(ones([1e6], { context })),
        /AddV2: .*float32\[1000000, 1\]/s,
        'RESOURCE_EXHAUSTED',
      ],
      [() => jit(() => ones([1e6, 1e6], { context }))(), /Fill: .*float32\[1000000, 1000000\]/s, 'RESOURCE_EXHAUSTED'],
      [() => zeros([1], { context: 'cpu' }), /Fill: expected a context/],
      [() => make({}), /tensor: float32 cannot hold an object/],
      [() => rawOp('Const', [], { value: { dtype: 'int8', shape: [9], data: new Int8Array(1) } }), /Const: int8\[9\]/],
      [() => rawOp('Nope', []), /Nope/, 'NOT_FOUND'],
    ])('case %#', (action, message, code = 'INVALID_ARGUMENT') => {
      expectNoLeak(() => {
        const error = failure(action, code);
        expect(error.message).toMatch(message);
        expect(error.stack).toContain('tensor.test.ts');
      });
      expect(make(1).add(1).item()).toBe(2);
    });
  });
});

describe('contexts', () => {
  test('a device has its full name', () => {
    expect([cpu, reference].map((context) => tensor(1, { context }).device)).toEqual([
      '/job:localhost/replica:0/task:0/device:CPU:0',
      '/job:localhost/replica:0/task:0/device:REFERENCE:0',
    ]);
  });

  test('contexts on one device mix, and those on two do not', () => {
    const x = tensor(1, { context: cpu });
    expect(x.add(tensor(2, { context: createContext({ device: 'cpu' }) })).item()).toBe(3);
    expect(failure(() => x.add(tensor(2, { context: reference }))).message).toContain('x.to(context)');
  });

  test('a gradient follows a tensor across devices', () => {
    const gradient = grad((x) => x.square().to(reference).mul(3))(tensor(2, { context: cpu }));
    expect([gradient.item(), gradient.context]).toEqual([12, cpu]);
  });

  test('the default context can be replaced', () => {
    haft.setDefaultContext(reference);
    expect(tensor(1).context).toBe(reference);
    haft.setDefaultContext(cpu);
  });

  test('unknown options are refused', () => {
    expect(failure(() => createContext({ device: 'tpu' })).message).toContain("'tpu'");
  });
});

test('every op method is also a function', () => {
  const accessors = [
    'constructor',
    'dispose',
    'data',
    'dataSync',
    'toArray',
    'item',
    'bytes',
    'ready',
    'toMessage',
    'toString',
  ];
  const methods = Object.entries(Object.getOwnPropertyDescriptors(Tensor.prototype))
    .filter(([name, { value }]) => typeof value === 'function' && !accessors.includes(name))
    .map(([name]) => name);
  expect(methods.filter((name) => !Object.keys(haft).includes(name))).toEqual([]);
});

test('one function of tensors gives the same under every kind of handle', () => {
  const kinds = [];
  const f = (x) => {
    kinds.push(x.handle.kind);
    return x.matmul(x).add(1).relu().sum();
  };
  const x = tensor([
    [1, 2],
    [3, 4],
  ]);
  for (const run of [f, jit(f), (input) => vjp(f, [input]).outputs[0]]) expectClose(run(x), 58);
  expect(kinds).toEqual(['kEager', 'kGraph', 'kEager']);
  expect(values(x)).toEqual([1, 2, 3, 4]);
});
