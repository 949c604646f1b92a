// Random networks of any rank and width, whose weights are variables. Jitted float32 reaches the fusions, the folded and
// packed weights and the special convolutions. Eager float64, which it is compared with, reaches none of them.

import fc from 'fast-check';
import {
  avgPool2d,
  concat,
  conv2d,
  conv2dTranspose,
  depthwiseConv2d,
  gelu,
  jit,
  maxPool2d,
  randomNormal,
  scope,
  variable,
  vjp,
} from 'haft';
import { expect, test } from 'vitest';
import { pick, randomFrom } from '../../backend-cpu/test/harness.js';

const numRuns = Number(process.env.HAFT_FUZZ_RUNS ?? 40);
const seed = Number(process.env.HAFT_FUZZ_SEED ?? 1);
const MOST_ELEMENTS = 100_000;
const WIDTHS = [1, 2, 3, 4, 7, 8, 12, 16, 24, 32, 33, 64];

const count = (shape) => shape.reduce((a, b) => a * b, 1);
const divisorsOf = (size) => Array.from({ length: size }, (_, i) => i + 1).filter((each) => size % each === 0);
const axisOf = (x, random) => Math.floor(random() * x.shape.length);
const asImage = (x) => (x.shape.length === 4 ? x : x.reshape([1, x.shape[0], -1, x.shape.at(-1)]));
const windowOf = (random) => [pick(random, [1, 2, 3, 3, 3, 5]), pick(random, [1, 3, 3, 3])];
const slideOf = (random) => ({
  padding: 'same',
  ...pick(random, [{}, {}, {}, { strides: 2 }, { dilations: 2 }]),
});

/** Each takes a tensor of rank 2 to 4. `weight(shape, fanIn)` gives the next variable. */
const SMOOTH = {
  dense(x, { random, weight }) {
    const [inner, units] = [x.shape.at(-1), pick(random, WIDTHS)];
    const transposeB = random() < 0.3;
    return x.matmul(weight(transposeB ? [units, inner] : [inner, units], inner), { transposeB }).add(weight([units]));
  },
  conv(x, { random, weight }) {
    const taps = [...windowOf(random), x.shape.at(-1)];
    return conv2d(asImage(x), weight([...taps, pick(random, WIDTHS)], count(taps)), slideOf(random));
  },
  depthwise(x, { random, weight }) {
    const window = windowOf(random);
    const filter = weight([...window, x.shape.at(-1), pick(random, [1, 1, 2])], count(window));
    return depthwiseConv2d(asImage(x), filter, slideOf(random));
  },
  upsample(x, { random, weight }) {
    const filter = weight([3, 3, pick(random, WIDTHS), x.shape.at(-1)], 3 * x.shape.at(-1));
    return conv2dTranspose(asImage(x), filter, { padding: 'same', strides: pick(random, [1, 2]) });
  },
  frozenNorm(x, { random, weight }) {
    const shape = pick(random, [[x.shape.at(-1)], [x.shape.at(-1)], [x.shape.at(-2), 1], []]);
    const scale = weight(shape).square().add(1).rsqrt().mul(weight(shape));
    return x.mul(scale).add(weight(shape).sub(weight(shape).mul(scale)));
  },
  norm(x, { random, weight }) {
    const axes = pick(random, [[-1], [-1], [axisOf(x, random)], [...x.shape.keys()].slice(0, -1)]);
    const centred = x.sub(x.mean(axes, { keepDims: true }));
    const deviation = centred.square().mean(axes, { keepDims: true }).add(0.1).sqrt();
    return centred.div(deviation).mul(weight([x.shape.at(-1)]));
  },
  attention(x, { random, weight }) {
    const [length, width] = x.shape.slice(-2);
    const heads = pick(random, divisorsOf(width).slice(0, 4));
    const projected = () => x.matmul(weight([width, width], width)).reshape([-1, length, heads, width / heads]);
    const [q, k, v] = [0, 1, 2].map(() => projected().transpose([0, 2, 1, 3]));
    const scores = q.matmul(k, { transposeB: true }).div(Math.sqrt(width));
    const mask = weight(pick(random, [[length], [length, length]]));
    return scores.add(mask).softmax().matmul(v).transpose([0, 2, 1, 3]).reshape(x.shape);
  },
  gram: (x, { random }) => x.matmul(x.tanh(), pick(random, [{ transposeA: true }, { transposeB: true }])).mul(0.1),
  residual: (x, { random, earlier }) => {
    const alike = earlier.filter(({ shape }) => count(shape) === count(x.shape));
    return x.add(pick(random, alike).reshape(x.shape));
  },
  excite: (x, { random }) => x.mul(x.mean(axisOf(x, random), { keepDims: true }).sigmoid()),
  softmax: (x, { random }) => x.softmax(axisOf(x, random)).mul(3),
  activation: (x, { random }) => pick(random, [gelu, (y) => y.tanh(), (y) => y.mul(y.sigmoid())])(x),
  swap: (x, { random }) => x.swapAxes(axisOf(x, random), axisOf(x, random)),
  regroup(x, { random }) {
    const first = pick(random, divisorsOf(x.shape[0] * x.shape[1]));
    return x.reshape(pick(random, [[first, -1, ...x.shape.slice(2)], [-1, x.shape.at(-1)], x.shape.toReversed()]));
  },
  join: (x, { random }) => concat([x, x.sin()], axisOf(x, random)),
  cut: (x, { random }) => x.slice(pick(random, ['..., ::2', '::-1', ':, ::2', '..., ::-1'])),
  pad: (x, { random }) => x.pad(x.shape.map(() => [pick(random, [0, 0, 1]), pick(random, [0, 0, 2])])),
  avgPool: (x, { random }) => avgPool2d(asImage(x), { size: windowOf(random), strides: 2, padding: 'same' }),
};

/** Rounding may move a whole gradient across a corner, so these are only run forwards. */
const KINKED = {
  relu: (x) => x.relu(),
  clip: (x) => x.clip(0, 1),
  max: (x, { random }) => x.sub(x.max(axisOf(x, random), { keepDims: true })),
  maxPool: (x, { random }) => maxPool2d(asImage(x), { size: windowOf(random), strides: 2, padding: 'same' }),
};

const LAYERS = { ...SMOOTH, ...KINKED };

function networks(layers) {
  const sizes = fc.array(fc.constantFrom(1, 2, 3, 5, 8, 14, 17), { minLength: 1, maxLength: 3, size: 'max' });
  return fc.record({
    shape: fc.tuple(sizes, fc.constantFrom(...WIDTHS)).map(([outer, width]) => [...outer, width]),
    names: fc.array(fc.constantFrom(...Object.keys(layers)), { minLength: 2, maxLength: 9 }),
    seed: fc.nat(),
  });
}

/** The same float32 numbers in either dtype. */
function normal(shape, seed, dtype, scale = 1) {
  return randomNormal(shape, { seed }).mul(scale).cast(dtype);
}

/** The network makes its weights at its first call. */
function build({ names, seed }, dtype) {
  const weights = [];
  function forward(input, values = weights) {
    const random = randomFrom(seed);
    const earlier = [input];
    let taken = 0;
    function weight(shape, fanIn = 1) {
      weights[taken] ??= variable(normal(shape, [seed, taken + 1], dtype, fanIn ** -0.5));
      return values[taken++];
    }
    for (const name of names) {
      const x = earlier.at(-1);
      const isSmall = count(x.shape) * Math.max(...x.shape) <= 16 * MOST_ELEMENTS && Math.max(...x.shape) <= 300;
      if (isSmall) earlier.push(LAYERS[name](x, { random, weight, earlier }));
    }
    return [earlier.at(-1), pick(random, earlier).sin()];
  }
  return { weights, forward };
}

function expectSame(actual, expected) {
  expect(actual.map(({ shape }) => shape)).toEqual(expected.map(({ shape }) => shape));
  // Errors are measured against the largest element, since sums cancel.
  const largest = (x) => x.abs().max().item();
  const scale = Math.max(1, ...expected.map(largest));
  const errors = expected.map((wanted, index) => largest(actual[index].cast('float64').sub(wanted)));
  expect(Math.max(...errors) / scale).toBeLessThan(2e-4);
}

/** Compares two runs, and a third after one weight has changed. */
function check(layers, functionOf) {
  const property = fc.property(networks(layers), (network) =>
    scope(() => {
      const [fast, exact] = ['float32', 'float64'].map((dtype) => {
        const x = normal(network.shape, [network.seed, 0], dtype);
        const model = build(network, dtype);
        model.forward(x);
        return { x, weights: model.weights, f: functionOf(model) };
      });
      const compiled = jit(fast.f);
      const expected = exact.f(exact.x);
      for (let run = 0; run < 2; run++) expectSame(compiled(fast.x), expected);
      for (const { weights } of [fast, exact]) {
        const changed = weights[network.seed % weights.length];
        changed?.assign(changed.mul(-0.5));
      }
      expectSame(compiled(fast.x), exact.f(exact.x));
      compiled.dispose();
      for (const each of [...fast.weights, ...exact.weights]) each.dispose();
    }),
  );
  fc.assert(property, { seed, numRuns });
}

test('jitted float32 networks give the values of eager float64 ones', () => {
  check(
    LAYERS,
    ({ forward }) =>
      (x) =>
        forward(x),
  );
});

test('and the same gradients', () => {
  check(SMOOTH, ({ forward, weights }) => (input) => {
    const { outputs, pullback } = vjp((x, ...values) => forward(x, values), [input, ...weights.map((w) => w.add(0))]);
    return [...outputs, ...pullback(outputs.map((y) => y.cos())).filter((gradient) => gradient !== null)];
  });
});
