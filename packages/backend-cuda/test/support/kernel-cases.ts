// Programs that reach what the corpus is too small for: packs, tiles, several passes, whole blocks and 64-bit indices.

import type { Program } from '@haft/compiler';
import type { DType, HostTensor, Shape } from '@haft/core';
import {
  type Build,
  CASTABLE,
  filled,
  INTEGERS,
  programOf,
  randomFrom,
  smallValues,
  type Tolerance,
  wildValues,
} from '../../../backend-cpu/test/harness.js';

export interface KernelCase {
  readonly name: string;
  readonly inputs: HostTensor[];
  readonly program: Program;
  readonly tolerance?: Tolerance;
  /** A family of kernels, or a kind of command, that the case is there to reach. */
  readonly reaches?: string;
}

export const KERNEL_CASES: KernelCase[] = [];

const random = randomFrom(9);
const ROUNDING = { relative: 2e-5, absolute: 2e-6 };

function add(name: string, inputs: HostTensor[], build: Build, rest: Partial<KernelCase> = {}): void {
  KERNEL_CASES.push({ name, inputs, program: programOf(inputs, build), ...rest });
}

const small = (shape: Shape, dtype: DType = 'float32', specials = 0) => smallValues(random, dtype, shape, specials);
const smooth = (shape: Shape) => filled('float32', shape, () => 4 * random() - 2);
const wild = (shape: Shape, dtype: DType) => wildValues(random, dtype, shape);
const picks = (shape: Shape, n: number, dtype: DType = 'int32') =>
  filled(dtype, shape, () => Math.floor(random() * (n + 2)) - 1);

for (const dtype of INTEGERS) {
  const primitives = [
    'add',
    'sub',
    'mul',
    'div',
    'rem',
    'pow',
    'max',
    'min',
    'xor',
    'shiftLeft',
    'shiftRight',
  ] as const;
  add(`arithmetic on the edges of ${dtype}`, [wild([600], dtype), wild([600], dtype)], (p, a, b) => [
    ...primitives.map((primitive) => p.emit(primitive, {}, [a, b], a)),
    ...(['neg', 'abs', 'not'] as const).map((primitive) => p.emit(primitive, {}, [a], a)),
  ]);
}
for (const from of CASTABLE) {
  add(`casts from ${from}`, [wild([300], from)], (p, x) => CASTABLE.map((to) => p.cast(x, to)));
}

for (const dtype of ['float32', 'uint8', 'float64'] as const) {
  add(`packs and a tail of ${dtype}`, [small([2051], dtype), small([2051], dtype)], (p, a, b) => p.add(p.mul(a, b), 1));
  add(
    `broadcast, reversed and unaligned ${dtype}`,
    [[40, 64], [64], [40, 1], [41, 67]].map((shape) => small(shape, dtype)),
    (p, x, row, column, wide) => {
      const sum = p.add(p.add(x, row), p.mul(column, p.reverse(x, [1])));
      return [p.add(sum, p.slice(wide, [1, 1], [40, 64])), p.mul(wide, p.reverse(wide, [0]))];
    },
  );
}

for (const dtype of ['uint8', 'float16', 'float32', 'complex128'] as const) {
  const x = small([3, 45, 2, 70], dtype);
  add(`a tiled transpose of ${dtype}`, [x], (p, x) => p.transpose(x, [2, 3, 0, 1]), { reaches: 'transpose' });
  add(`padding, joining and gathering ${dtype}`, [x, picks([5], 45, 'int64')], (p, x, indices) => [
    p.pad(x, p.scalar(1, dtype), [4, 91, 2, 72], [1, 1, 0, 2], [1, 2, 1, 1]),
    p.concat([x, x], 1),
    p.gather(x, indices, 1),
  ]);
}
add('a sum with a transpose', [small([50, 50])], (p, x) => p.add(x, p.transpose(x, [1, 0])), { reaches: 'transpose' });

for (const shape of [
  [1, 40_000, 1],
  [3, 700, 2],
  [70, 33, 1],
  [2, 20, 300],
  [1, 1100, 260],
]) {
  const inputs = [small(shape), small(shape, 'float32', 1e-3), small(shape, 'int8')];
  add(`reductions of [${shape}]`, inputs, (p, x, special, bytes) => [
    p.sum(x, [1]),
    p.reduce('max', special, [1]),
    p.reduce('add', bytes, [1]),
    p.argReduce('max', special, 1),
    p.argReduce('min', bytes, 1),
  ]);
  add(`scans of [${shape}]`, [inputs[0]], (p, x) => [
    p.scan(x, 1, { combine: 'add', exclusive: false, reverse: false }),
    p.scan(x, 1, { combine: 'add', exclusive: true, reverse: true }),
  ]);
}

for (const [rows, n] of [
  [9, 8],
  [6, 33],
  [5, 256],
  [3, 700],
  [2, 2500],
]) {
  const expectations = { tolerance: ROUNDING, reaches: 'rows' };
  add(
    `a masked softmax over ${n}`,
    [smooth([2, rows, n]), smooth([rows, n])],
    (p, x, mask) => {
      const logits = p.add(x, mask);
      const weights = p.exp(p.sub(logits, p.reduce('max', logits, [2], true)));
      return p.div(weights, p.sum(weights, [2], true));
    },
    expectations,
  );
  add(
    `a layer norm over ${n}, with its mean`,
    [smooth([rows, n]), smooth([n])],
    (p, x, scale) => {
      const mean = p.div(p.sum(x, [1], true), n);
      const centred = p.sub(x, mean);
      const variance = p.div(p.sum(p.mul(centred, centred), [1], true), n);
      return [p.mul(p.mul(centred, p.unary('rsqrt', p.add(variance, 1e-3))), scale), mean];
    },
    expectations,
  );
}
add('row sums that other rows need', [small([16, 16])], (p, x) => p.add(x, p.sum(p.mul(x, x), [1])));

for (const n of [1, 128, 129, 700]) {
  add(`stable sorts of ${n}`, [small([3, n], 'float32', 0.05)], (p, x) => [p.argSort(x, false), p.argSort(x, true)]);
}
for (const combine of ['add', 'max', 'replace'] as const) {
  const inputs = [small([2, 40, 4]), picks([2, 300], 40), small([2, 300, 4])];
  add(`a scatter by ${combine}, with repeats`, inputs, (p, base, at, updates) =>
    p.scatter(combine, base, at, updates, 1),
  );
}
for (const dtype of ['float32', 'int64'] as const) {
  const inputs = [small([3], dtype), picks([4000], 3), small([4000], dtype)];
  add(`a histogram in ${dtype}`, inputs, (p, ...args) => p.scatter('add', ...args), { reaches: 'scatter_atomic' });
}

const carrying = filled('uint64', [2], () => 2n ** 64n - 100n);
add('random bits across a carry', [wild([1], 'uint64'), carrying], (p, key, counter) =>
  p.emit('philox', {}, [key, counter], { dtype: 'uint32', shape: [300, 4] }),
);

for (const dtype of ['float32', 'float64', 'int32', 'float16', 'bfloat16'] as const) {
  const wide = dtype.endsWith('16') ? 'float32' : dtype;
  const inputs = [small([3, 8, 8], dtype), small([3, 8, 24], dtype), small([3, 40, 8], dtype), small([24, 8], dtype)];
  add(
    `products of ${dtype}`,
    inputs,
    (p, ...operands) => {
      const [square, b, a, single] = operands.map((operand) => p.cast(operand, wide));
      const products = [
        p.matmul(a, b),
        p.matmul(b, square, true),
        p.matmul(a, single, false, true),
        p.matmul(b, a, true, true),
      ];
      return products.map((product) => p.cast(product, dtype));
    },
    { reaches: dtype === 'int32' ? 'matmul' : 'product' },
  );
}

const WINDOWS = [
  { name: 'even padding', image: [9, 8], taps: [3, 3], output: [9, 8], strides: [1, 1], padBefore: [1, 1] },
  { name: 'uneven padding', image: [8, 7], taps: [3, 2], output: [4, 7], strides: [2, 1], padBefore: [0, 0] },
  { name: 'more padding before', image: [7, 7], taps: [2, 3], output: [4, 2], strides: [2, 3], padBefore: [3, 2] },
  {
    name: 'three axes',
    image: [4, 5, 3],
    taps: [2, 3, 1],
    output: [4, 3, 3],
    strides: [1, 2, 1],
    padBefore: [0, 1, 0],
  },
];
for (const { name, image, taps, output, strides, padBefore } of WINDOWS) {
  for (const [dtype, groups, dilation] of [
    ['float32', 1, 1],
    ['float32', 2, 2],
    ['float16', 4, 1],
    ['int32', 2, 2],
  ] as const) {
    const inputs = [
      [2, ...image, 4],
      [...taps, 4 / groups, 16],
      [2, ...output, 16],
    ].map((shape) => small(shape, dtype));
    const params = { strides, padBefore, groups, dilations: taps.map(() => dilation) };
    add(
      `convolutions of ${dtype} with ${name}, in ${groups} groups`,
      inputs,
      (p, ...operands) => {
        const [x, filter, dy] = operands.map((operand) => (dtype === 'float16' ? p.cast(operand, 'float32') : operand));
        const results = [
          p.emit('conv', params, [x, filter], dy),
          p.emit('convInputGrad', params, [dy, filter], x),
          p.emit('convFilterGrad', params, [x, dy], filter),
        ];
        return results.map((result) => p.cast(result, dtype));
      },
      { reaches: dtype === 'int32' ? 'conv' : 'convolution' },
    );
  }
  const params = { window: taps, strides, padBefore };
  const inputs = [small([2, ...image, 3], 'float32', 0.02), small([2, ...image, 3]), small([2, ...output, 3])];
  add(
    `pooling with ${name}`,
    inputs,
    (p, x, values, dy) => [
      p.emit('maxPool', params, [x], dy),
      p.emit('maxPoolSelect', params, [x, values], dy),
      p.emit('maxPoolGrad', params, [x, dy], x),
      p.emit('avgPool', params, [x], dy),
      p.emit('avgPoolGrad', params, [dy], x),
    ],
    { tolerance: ROUNDING },
  );
}
