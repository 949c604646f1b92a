import {
  BatchNorm,
  Conv2D,
  concat,
  Dense,
  Dropout,
  Embedding,
  Flatten,
  GRU,
  initializers,
  jit,
  LSTM,
  linalg,
  Module,
  MultiHeadAttention,
  ones,
  randomNormal,
  relu,
  rotaryPositions,
  Sequential,
  SGD,
  Standardize,
  setSeed,
  std,
  TransformerBlock,
  tensor,
  variable,
  zeros,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { expectClose, expectNoLeak, failure, values } from '../../haft/test/support/values.js';

describe('a module', () => {
  test('finds and names its variables, each once', () => {
    class Model extends Module {
      body = new Sequential([new Dense(1, 1), relu, new Flatten()]);
      tied = this.body;
      extra = { count: variable(0, { trainable: false }), heads: new Map([['left', new Embedding(2, 2)]]) };
    }
    const model = new Model();
    const names = ['body.layers.0.kernel', 'body.layers.0.bias', 'extra.count', 'extra.heads.left.table'];
    expect([...model.namedVariables().keys()]).toEqual(names);
    expect(model.parameters()).toHaveLength(3);
  });

  test('summarises itself', () => {
    expect(new Sequential([new Dense(100, 20).freeze(), new Dropout(0.1), new BatchNorm(20)]).summary()).toBe(
      [
        'Path      Module       Size  Variables',
        '          Sequential',
        'layers.0  Dense       2,020  kernel [100, 20], bias [20]',
        'layers.1  Dropout',
        'layers.2  BatchNorm      80  scale [20], offset [20], mean [20], variance [20]',
        '2,100 values, of which 40 are trainable',
      ].join('\n'),
    );
  });

  test('has a mode that jitted functions follow, with one trace for each', () => {
    const model = new Sequential([new Dropout(0.5)]);
    const inner = jit((x) => model.forward(x));
    const outer = jit((x) => inner(x).min());
    const x = ones([200]);
    inner(x);
    const seen = [true, false, true, false].map((mode) => model.train(mode) && outer(x).item());
    expect(seen).toEqual([0, 1, 0, 1]);
    expect([inner.traceCount, outer.traceCount]).toEqual([2, 2]);
  });

  test('may have its mode set inside a jitted function, which is then traced once', () => {
    const model = new Dropout(0.5);
    const [noisy, plain] = [true, false].map((mode) => jit((x) => model.train(mode).forward(x).min()));
    const x = ones([200]);
    expect([noisy, plain, noisy, plain].map((f) => f(x).item())).toEqual([0, 1, 0, 1]);
    expect([noisy.traceCount, plain.traceCount]).toEqual([1, 1]);
  });

  test('can be frozen and thawed under a jitted step, statistics included', () => {
    const [norm, sgd] = [new BatchNorm(2), new SGD()];
    const model = new Sequential([norm, new Dense(2, 1)]);
    const step = jit((x) => sgd.minimize(() => model.forward(x).sub(1).square().sum()));
    const changed = () => {
      const before = [...model.namedVariables()].map(([name, weights]) => [name, weights, String(values(weights))]);
      step(randomNormal([4, 2]));
      return before.filter(([, weights, old]) => String(values(weights)) !== old).map(([name]) => name);
    };
    expect(changed()).toHaveLength(6);
    norm.freeze();
    expect(changed()).toEqual(['layers.1.kernel', 'layers.1.bias']);
    model.unfreeze();
    expect(changed()).toHaveLength(6);
    expect(model.parameters()).toHaveLength(4);
  });
});

describe('initializers', () => {
  // A kernel of 3 × 3 × 40 × 80 has a fan-in of 360 and a fan-out of 720.
  test.each([
    ['glorotUniform', [], Math.sqrt(2 / 1080), Math.sqrt(6 / 1080)],
    ['glorotNormal', [], Math.sqrt(2 / 1080), (2 * Math.sqrt(2 / 1080)) / 0.8796],
    ['heUniform', [], Math.sqrt(2 / 360), Math.sqrt(6 / 360)],
    ['heNormal', [], Math.sqrt(2 / 360), (2 * Math.sqrt(2 / 360)) / 0.8796],
    ['lecunUniform', [], Math.sqrt(1 / 360), Math.sqrt(3 / 360)],
    ['lecunNormal', [], Math.sqrt(1 / 360), (2 * Math.sqrt(1 / 360)) / 0.8796],
    ['uniform', [3], Math.sqrt(3), 3],
    ['normal', [2], 2, Infinity],
    ['truncatedNormal', [2], 2 * 0.8796, 4],
  ])('%s has its deviation and its limit', (name, args, deviation, limit) => {
    setSeed(1);
    const { kernel } = new Conv2D(40, 80, { kernelSize: 3, kernelInitializer: initializers[name](...args) });
    expect(Math.abs(std(kernel).item() / deviation - 1)).toBeLessThan(0.02);
    expect(kernel.abs().max().item()).toBeLessThanOrEqual(limit * (1 + 1e-6));
  });

  test('orthogonal gives orthogonal rows or columns', () => {
    const [wide, tall] = [initializers.orthogonal(2)([3, 7], {}), initializers.orthogonal(2)([7, 3], {})];
    const expected = values(linalg.eye(3).mul(4));
    expectClose(wide.matmul(wide, { transposeB: true }), expected);
    expectClose(tall.matmul(tall, { transposeA: true }), expected);
  });

  test("biases start at a constant, at zero, or at one for an LSTM's forget gate", () => {
    expect(values(new Dense(1, 2, { biasInitializer: initializers.constant(3) }).bias)).toEqual([3, 3]);
    expect(values(new LSTM(1, 2).bias)).toEqual([0, 0, 1, 1, 0, 0, 0, 0]);
  });
});

describe.each([
  ['eagerly', (f) => f],
  ['under jit', jit],
])('%s', (_, wrap) => {
  test.each([LSTM, GRU])('a recurrent layer goes on from its state, also after no steps', (Cell) => {
    const [layer, x] = [new Cell(3, 4), randomNormal([2, 5, 3], { seed: 1 })];
    const run = wrap((piece, state) => layer.run(piece, { state }));
    let state: unknown;
    const pieces = x.split([2, 0, 3], 1).map((piece) => {
      const result = run(piece, state);
      state = result.state;
      return result.outputs;
    });
    expectClose(concat(pieces, 1), values(layer.run(x).outputs));
    expectClose(state.hidden, values(layer.forward(x)));
  });

  test('decoding with a cache gives what the whole sequence gives', () => {
    const block = new TransformerBlock(8, { heads: 4, keyValueHeads: 2, causal: true, rotary: true });
    const x = randomNormal([2, 6, 8], { seed: 1 });
    const expected = values(block.forward(x));
    using cache = block.attention.createCache({ capacity: 7, batchSize: 2 });
    const decode = wrap((piece) => block.forward(piece, { cache }));
    const decodeAll = () =>
      concat(
        x.split([3, 1, 1, 1], 1).map((piece) => decode(piece)),
        1,
      );
    expectClose(decodeAll(), expected);
    expect(failure(() => decode(x.slice(':, :3'))).message).toMatch(/full at its capacity of 7/);
    expect(cache.length.item()).toBe(6);
    cache.reset();
    expectNoLeak(() => expectClose(decodeAll(), expected));
    expect(decode.traceCount ?? 2).toBe(2);
  });

  test('attention that is not causal sees only the filled part of a cache', () => {
    const [attention, x] = [new MultiHeadAttention(4, { heads: 2 }), randomNormal([1, 3, 4], { seed: 1 })];
    const cache = attention.createCache({ capacity: 8 });
    expectClose(wrap((input) => attention.forward(input, { cache }))(x), values(attention.forward(x)));
  });
});

test('Standardize takes its statistics from examples, and only shifts a constant feature', () => {
  const examples = tensor([1, 0.1, 3, 0.1, 1, 0.1, 3, 0.1], { shape: [4, 2] });
  const layer = new Standardize(2).adapt(examples);
  expectClose(layer.forward(tensor([[5, 1.1]])), [3, 1]);
  expect(layer.parameters()).toEqual([]);
  expect(failure(() => layer.adapt(tensor([[1, Number.NaN]]))).message).toMatch(/NaN or an infinity in feature 1/);
});

test('an empty batch with free sizes keeps its shape', () => {
  const model = new Sequential([new Dense(3, 4), new Flatten()]);
  const forward = jit((x) => model.forward(x), { signature: [{ dtype: 'float32', shape: [null, null, 3] }] });
  expect(forward(ones([0, 2, 3])).shape).toEqual([0, 8]);
});

test.each([
  [() => new Dense(0, 1), /inputSize/],
  [() => new Dense(1, 1, { activation: 'relu' }), /activation must be a function/],
  [() => new Dense(1, 1, { kernelInitializer: initializers.heNormal }), /initializers.heNormal\(\) does/],
  [() => new Dense(3, 1).forward(ones([2, 4])), /float32\[…, 3\], not float32\[2, 4\]/],
  [() => new Dense(1, 1).forward(ones([1, 1], { dtype: 'uint8' })), /cast\('float32'\)/],
  [() => new Conv2D(1, 1), /expected options such as \{ kernelSize \}/],
  [() => new Conv2D(1, 1, { kernelSize: 3, stride: 2 }), /no option 'stride'/],
  [() => new Conv2D(1, 1, { kernelSize: [3, 3, 3] }), /a list of 2/],
  [() => new Conv2D(2, 4, { kernelSize: 1 }).forward(ones([1, 2, 2, 4])), /batch, height, width, 2/],
  [() => new Embedding(2, 2).forward(ones([1])), /integer ids/],
  [() => new Embedding(2, 2).forward(tensor([2], { dtype: 'uint8' })), /2 is not in \[0, 2\)/],
  [() => new Flatten().evaluating(async () => {}), /must be synchronous/],
  [() => new Sequential([Flatten]), /Write new Flatten/],
  [
    () => new LSTM(1, 2).run(ones([1, 1, 1]), { state: { hidden: zeros([1, 2]) } }),
    /state.cell must be float32\[1, 2\]/,
  ],
  [() => new GRU(1, 2).forward(ones([1, 3, 1]), { mask: ones([1, 3]) }), /mask must be bool\[1, 3\]/],
  [() => new MultiHeadAttention(5, { heads: 2 }), /2 heads do not divide a width of 5/],
  [
    () => new MultiHeadAttention(2, { heads: 1 }).forward(ones([2, 3, 2]), { mask: ones([3, 3]).greater(0) }),
    /bool\[2, 3\]/,
  ],
  [() => rotaryPositions(ones([2, 3])), /known and even/],
])('mistake %# is named', (action, message) => {
  expect(failure(action).message).toMatch(message);
});
