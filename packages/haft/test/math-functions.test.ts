// Expected values are worked out by hand, or come from JavaScript's own arithmetic.

import * as haft from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { settled } from './support/settle.js';

const EULER = 0.5772156649015329;
const NORMAL_BELOW_ONE = 0.8413447460685429;
const matrix = [
  [3, 1, 3],
  [2, 5, 0],
];
const int32 = (...values) => Int32Array.from(values);
const logistic = (x) => 1 / (1 + Math.exp(-x));

/** Frees what a case itself makes on the way. */
function scoped(fn) {
  return (...args) => haft.scope(() => fn(...args));
}

function gradientOf(fn) {
  return scoped(haft.grad(fn));
}

function near(expected) {
  if (Array.isArray(expected)) return expected.map(near);
  return typeof expected === 'number' && Number.isFinite(expected) ? expect.closeTo(expected, 4) : expected;
}

/** A name, a function, the values of the tensors that it takes, and its result or results. */
const CASES = [
  ...[
    haft.tan,
    haft.asin,
    haft.acos,
    haft.atan,
    haft.sinh,
    haft.cosh,
    haft.asinh,
    haft.atanh,
    haft.log2,
    haft.log10,
  ].map((fn) => [fn.name, fn, [[0.25, 0.75]], [0.25, 0.75].map((x) => Math[fn.name](x))]),
  ['acosh', haft.acosh, [[2]], [Math.acosh(2)]],
  ['atan2', haft.atan2, [[1], [-1]], [0.75 * Math.PI]],
  ['trunc', haft.trunc, [[-1.7, 2.7]], [-1, 2]],
  ['erfc', haft.erfc, [[Math.SQRT1_2]], [2 - 2 * NORMAL_BELOW_ONE]],
  ['erfinv', haft.erfinv, [[2 * NORMAL_BELOW_ONE - 1]], [Math.SQRT1_2]],
  ['ndtri', haft.ndtri, [[NORMAL_BELOW_ONE]], [1]],
  ['lgamma', haft.lgamma, [[5]], [Math.log(24)]],
  ['digamma', haft.digamma, [[1]], [-EULER]],
  ['polygamma', (x) => haft.polygamma(1, x), [[1]], [Math.PI ** 2 / 6]],
  ['zeta', (q) => haft.zeta(4, q), [[1]], [Math.PI ** 4 / 90]],
  ['igamma', (x) => haft.igamma(1, x), [[0.5, 3]], [1 - Math.exp(-0.5), 1 - Math.exp(-3)]],
  ['igammac', (x) => haft.igammac(2, x), [[3]], [4 * Math.exp(-3)]],
  ['xlogy', (x) => haft.xlogy(x, x), [[0, 2]], [0, 2 * Math.LN2]],
  ['xlog1py', (x) => haft.xlog1py(x, [-1, 1]), [[0, 2]], [0, 2 * Math.LN2]],

  ['bitwiseAnd', (x) => haft.bitwiseAnd(x, 10), [int32(12)], [8]],
  ['bitwiseOr', (x) => haft.bitwiseOr(x, 10), [int32(12)], [14]],
  ['bitwiseXor', (x) => haft.bitwiseXor(x, 10), [int32(12)], [6]],
  ['bitwiseNot', haft.bitwiseNot, [int32(12)], [-13]],
  ['bitwiseCount', haft.bitwiseCount, [int32(12, -1)], [2, 32]],
  ['leftShift', (x) => haft.leftShift(x, 2), [int32(3)], [12]],
  ['rightShift', (x) => haft.rightShift(x, 1), [int32(-5)], [-3]],
  ['bitcast', (x) => haft.bitcast(x, 'uint8'), [[1]], [[0, 0, 128, 63]]],

  ['isNan', haft.isNan, [[NaN, Infinity, 0]], [true, false, false]],
  ['isInf', haft.isInf, [[NaN, -Infinity, 0]], [false, true, false]],
  ['isFinite', haft.isFinite, [[NaN, Infinity, 0]], [false, false, true]],
  ['logicalXor', (x) => haft.logicalXor(x, true), [[true, false]], [false, true]],
  [
    'isClose',
    haft.isClose,
    [
      [1, 1, Infinity, 1, NaN],
      [1.000001, 1.1, Infinity, Infinity, NaN],
    ],
    [true, false, true, false, false],
  ],

  ['softsign', haft.softsign, [[-3]], [-0.75]],
  ['gelu', haft.gelu, [[1, -1]], [NORMAL_BELOW_ONE, NORMAL_BELOW_ONE - 1]],
  [
    'gelu by tanh',
    (x) => haft.gelu(x, { approximate: true }),
    [[1]],
    [0.5 + 0.5 * Math.tanh(1.044715 * Math.sqrt(2 / Math.PI))],
  ],
  ['silu', haft.silu, [[2]], [2 * logistic(2)]],
  ['mish', haft.mish, [[2]], [2 * Math.tanh(Math.log1p(Math.exp(2)))]],
  ['logSigmoid', haft.logSigmoid, [[-200, 0]], [-200, -Math.LN2]],
  ['hardSigmoid', haft.hardSigmoid, [[-4, 1.5, 4]], [0, 0.75, 1]],
  ['hardSwish', haft.hardSwish, [[-4, 1.5, 4]], [0, 1.125, 4]],

  [
    'logSumExp',
    (x) => haft.logSumExp(x, 1),
    [
      [
        [100, 100],
        [-Infinity, -Infinity],
      ],
    ],
    [100 + Math.LN2, -Infinity],
  ],
  ['the gradient of logSumExp', gradientOf((x) => haft.logSumExp(x)), [[0, Math.log(3)]], [0.25, 0.75]],
  ['logCumsumExp', haft.logCumsumExp, [[-200, -200, 100]], [-200, Math.LN2 - 200, 100]],
  ['variance', haft.variance, [matrix], 23 / 9],
  ['variance of halves', scoped((x) => haft.variance(x.cast('float16'))), [[300, 0, 0, 0, 0, 0]], 12496],
  [
    'std',
    (x) => haft.std(x, 0, { correction: 1, keepDims: true }),
    [matrix],
    [[1, 4, 3].map((gap) => gap * Math.SQRT1_2)],
  ],
  ['countNonzero', (x) => haft.countNonzero(x, 1), [matrix], [3, 2]],
  ['bincount', scoped((x) => haft.bincount(x.cast('int32'), 4)), [matrix], [1, 1, 1, 2]],
  ['bincount with weights', (x, weights) => haft.bincount(x, 2, { weights }), [int32(1, 0, 1), [0.5, 2, 1]], [2, 1.5]],
  ['histogram', (x) => haft.histogram(x, 2, [0, 4]), [matrix], [2, 4]],

  [
    'topK',
    (x) => Object.values(haft.topK(x, 2)),
    [matrix],
    [
      [
        [3, 3],
        [5, 2],
      ],
      [
        [0, 2],
        [1, 0],
      ],
    ],
  ],
  ['topK of columns', scoped((x) => haft.topK(x, 1, 0).indices), [matrix], [[0, 1, 0]]],
  ['sort', haft.sort, [[2, NaN, -1]], [-1, 2, NaN]],
  [
    'sort of columns',
    (x) => haft.sort(x, 0, { descending: true }),
    [matrix],
    [
      [3, 5, 3],
      [2, 1, 0],
    ],
  ],
  ['sort of nothing', haft.sort, [[]], []],
  ['the gradient of sort', gradientOf((x) => haft.sort(x).mul([1, 2, 3]).sum()), [[5, 9, 1]], [2, 3, 1]],
  [
    'argSort',
    haft.argSort,
    [matrix],
    [
      [1, 0, 2],
      [2, 0, 1],
    ],
  ],
  ['inTopK', (x) => haft.inTopK(x, [2, 0], 1), [matrix], [true, false]],
  [
    'unique',
    (x) => Object.values(haft.unique(x)),
    [[7, 2, 7]],
    [
      [7, 2],
      [0, 1, 0],
      [2, 1],
    ],
  ],
  [
    'argWhere',
    scoped((x) => haft.argWhere(x.less(2))),
    [matrix],
    [
      [0, 1],
      [1, 2],
    ],
  ],
  [
    'nonzero',
    scoped((x) => haft.nonzero(x.greater(2))),
    [matrix],
    [
      [0, 0, 1],
      [0, 2, 1],
    ],
  ],
  [
    'searchSorted',
    haft.searchSorted,
    [[1, 3, 3], matrix],
    [
      [1, 0, 1],
      [1, 3, 0],
    ],
  ],
  [
    'searchSorted by row',
    scoped((x, y) => haft.searchSorted(haft.sort(x), y, { side: 'right' })),
    [matrix, [[3], [1]]],
    [[3], [1]],
  ],
  ['bucketize', (x) => haft.bucketize(x, [1, 3]), [[0, 1, 4]], [0, 1, 2]],

  ['gatherNd', (x) => haft.gatherNd(x, [[1, 1]]), [matrix], [5]],
  [
    'takeAlongAxis',
    scoped((x) => haft.takeAlongAxis(x, haft.argSort(x, 0), 0)),
    [matrix],
    [
      [2, 1, 0],
      [3, 5, 3],
    ],
  ],
  ['booleanMask', haft.booleanMask, [matrix, [false, true]], [[2, 5, 0]]],
  [
    'the gradient of booleanMask',
    gradientOf((x) => haft.booleanMask(x, x.greater(0)).square().sum()),
    [[-1, 2]],
    [0, 4],
  ],
  ['scatterNd', (x) => haft.scatterNd([[2], [2]], x, [3]), [[1, 2]], [0, 0, 3]],
  ['tensorScatter', (x) => haft.tensorScatter(x, [[1]], [0]), [[1, 2]], [1, 0]],
  ['tensorScatter by max', (x) => haft.tensorScatter(x, [[0], [1]], [5, 0], { combine: 'max' }), [[1, 2]], [5, 2]],
  ['segmentSum', (x) => haft.segmentSum(x, [2, 0, 2, -1], 3), [[1, 2, 4, 8]], [2, 0, 5]],
  ['segmentMean', (x) => haft.segmentMean(x, [2, 0, 2], 3), [[1, 2, 4]], [2, 0, 2.5]],
  ['segmentProd', (x) => haft.segmentProd(x, [2, 0, 2], 3), [[3, 2, 4]], [2, 1, 12]],
  [
    'the gradient of segmentProd',
    gradientOf((x) => haft.segmentProd(x, [0, 0, 1, 1], 2).sum()),
    [[0, 3, 0, 0]],
    [3, 0, 0, 0],
  ],
  ['segmentMax', (x) => haft.segmentMax(x, [1, 0, 1], 2), [[1, 2, 4]], [2, 4]],
  ['segmentMin', (x) => haft.segmentMin(x, [1, 0, 1], 2), [[1, 2, 4]], [2, 1]],

  [
    'reverse',
    haft.reverse,
    [matrix],
    [
      [0, 5, 2],
      [3, 1, 3],
    ],
  ],
  ['roll', (x) => haft.roll(x, 1), [[1, 2, 3]], [3, 1, 2]],
  [
    'roll by a tensor',
    (x, shifts) => haft.roll(x, shifts, [0, 1]),
    [matrix, int32(1, -4)],
    [
      [5, 0, 2],
      [1, 3, 3],
    ],
  ],
  ['mirrorPad', (x) => haft.mirrorPad(x, [[1, 2]]), [[1, 2, 3]], [2, 1, 2, 3, 2, 1]],
  ['mirrorPad with the edge', (x) => haft.mirrorPad(x, [[1, 0]], { mode: 'symmetric' }), [[1, 2]], [1, 1, 2]],
  ['linspace', (start) => haft.linspace(start, 2, 3), [1], [1, 1.5, 2]],
];

function withFreeSizes(fn, inputs) {
  const signature = inputs.map(({ dtype, shape }) => ({ dtype, shape: shape.map(() => null) }));
  using jitted = haft.jit((...args) => fn(...args), { signature });
  return jitted(...inputs);
}

describe.each(contextsUnderTest)('on $name', ({ context }) => {
  const make = (values) => haft.tensor(values, { context });

  test.each(CASES)(
    '%s gives its value, eagerly and with free sizes, and leaves nothing behind',
    async (_, fn, args, expected) => {
      for (const run of [(inputs) => fn(...inputs), (inputs) => withFreeSizes(fn, inputs)]) {
        await haft.scope(async () => {
          const inputs = args.map(make);
          const before = (await settled(haft.memory)).tensors;
          const result = run(inputs);
          const values = await Promise.all([result].flat().map((each) => each.toArray()));
          expect(Array.isArray(result) ? values : values[0]).toEqual(near(expected));
          for (const each of [result].flat()) each.dispose();
          expect(haft.memory().tensors).toBe(before);
        });
      }
    },
  );

  test.each([
    [/gelu: expected floats, not int32/, () => haft.gelu(make(int32(1)))],
    [/sort: axis 2 is not in/, () => haft.sort(make(matrix), 2)],
    [/k is 4/, () => haft.topK(make(matrix), 4)],
    [/must be bool\[2\]/, () => haft.booleanMask(make(matrix), make([true]))],
    [/differ/, () => withFreeSizes(haft.booleanMask, [make(matrix), make([true])])],
    [/coordinate 3 lies outside/, () => haft.gatherNd(make(matrix), [[0, 3]])],
    [/combine is one of/, () => haft.tensorScatter(make([1]), [[0]], [1], { combine: 'mean' })],
    [/differ before their last axes/, () => haft.searchSorted(make(matrix), make([[1]]))],
    [/value -1 is negative/, () => haft.bincount(make(int32(-1)), 2)],
  ])('rejects bad input with %s', (message, run) => {
    expect(() => haft.scope(run)).toThrow(message);
  });
});
