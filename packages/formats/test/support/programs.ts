// Functions that hold all that a trace can, for exporting. Running one eagerly says what its export has to give.

import * as haft from 'haft';
import { cond, customGradient, grad, jit, LookupTable, list, rawOp, tensor, variable, whileLoop } from 'haft';

const ROWS = { x: { dtype: 'float32', shape: [null, 3] } };
const IMAGES = { x: { dtype: 'float32', shape: [null, 7, 6, 4] } };

let seed = 0;
const normal = (shape) => haft.randomNormal(shape, { seed: ++seed });
const batchesOf = (...shape) => [2, 5].map((size) => ({ x: normal([size, ...shape]) }));

function recur(x, w, steps) {
  const step = ({ i, h }) => ({ i: i.add(1), h: h.matmul(w).tanh() });
  return whileLoop(({ i }) => i.less(steps), step, { i: tensor(0, { dtype: 'int32' }), h: x }).h;
}

/** The value, and its gradients by the image and by the filter. */
function convolving(convolve, filterShape) {
  const filter = normal(filterShape);
  const fn = ({ x }) => {
    const [dx, dw] = grad(([image, w]) => convolve(image, w).sin().sum())([x, filter]);
    return { y: convolve(x, filter), dx, dw };
  };
  return { fn, inputs: IMAGES, feeds: batchesOf(7, 6, 4) };
}

/** Each gives `{ fn, inputs, feeds }`, and `needs` if it cannot be frozen: text from the message that says so. */
export const PROGRAMS = {
  'variables and captured tensors'() {
    const [w, b, large] = [variable(normal([3, 2000])), normal([2000]), normal([2000, 2])];
    return { fn: ({ x }) => ({ y: x.matmul(w).add(b).relu().matmul(large), w }), inputs: ROWS, feeds: batchesOf(3) };
  },

  'inputs and outputs in any order'() {
    const inputs = { z: ROWS.x, 'a/b': { dtype: 'int64', shape: null }, a_a: ROWS.x, unused: ROWS.x, in: ROWS.x };
    const fn = ({ z, 'a/b': n, a_a, in: last }) => ({ y: z.sub(a_a), B: n.add(1), same: z, again: z, '0': last });
    const feeds = batchesOf(3).map(({ x }) => ({
      z: x,
      'a/b': tensor([2n ** 60n]),
      a_a: x.sin(),
      unused: x,
      in: x.cos(),
    }));
    return { fn, inputs, feeds };
  },

  'no inputs and no variables': () => ({ fn: () => ({ y: tensor([1, 2]).square() }), inputs: {}, feeds: [{}] }),

  'assignments, in their order'() {
    const total = variable(tensor([1, 2, 3]));
    const fn = ({ x }) => {
      const before = total.read();
      total.assignAdd(x.sum(0));
      const between = total.read();
      total.assign(total.mul(0.5)).scatterAdd([1], 4);
      return { before, between };
    };
    return { fn, inputs: ROWS, feeds: batchesOf(3), needs: 'AssignAddVariableOp' };
  },

  'a training step'() {
    const [w, adam] = [variable(normal([3, 1])), new haft.Adam({ learningRate: 0.1 })];
    const fn = ({ x }) => ({ loss: adam.minimize(() => recur(x, haft.linalg.eye(3), 2).matmul(w).square().mean()) });
    return { fn, inputs: ROWS, feeds: [...batchesOf(3), ...batchesOf(3)], needs: 'changes the variable' };
  },

  'the random stream'() {
    const fn = ({ x }) => ({ dropped: haft.dropout(x, 0.5), noise: haft.randomNormal([4]) });
    return { fn, inputs: ROWS, feeds: batchesOf(3), needs: 'a seed' };
  },

  'branches and nested functions'() {
    const [w, rows] = [variable(normal([3, 3])), variable(normal([9, 3]))];
    const inner = jit((x) => x.matmul(w));
    const fn = ({ x }) => {
      const count = haft.shapeOf(x).slice(0);
      const pick = (h) =>
        cond(
          count.greater(3),
          () => inner(h),
          () => h.square().slice([0, 1]),
        );
      const cased = haft.switchCase(count, [() => x, () => x.neg(), () => haft.gather(rows, [1, 8]), () => inner(x)]);
      return { y: pick(x), dx: grad((h) => pick(h).sum())(x), cased };
    };
    return { fn, inputs: ROWS, feeds: batchesOf(3) };
  },

  'nested loops and their gradients'() {
    const w = variable(normal([3, 3]).mul(0.5));
    const twice = (x) =>
      whileLoop(
        ([i]) => i.less(2),
        ([i, h]) => [i.add(1), recur(h, w, 3).add(h)],
        [tensor(0), x],
      )[1];
    const fn = ({ x }) => {
      const [dx, dw] = grad(([h]) => twice(h).square().sum())([x, w]);
      return { y: twice(x), dx, dw };
    };
    return { fn, inputs: ROWS, feeds: batchesOf(3) };
  },

  'a loop that assigns, grows and collects'() {
    const calls = variable(tensor(0));
    const fn = ({ x }) => {
      const step = ({ grown, items }) => {
        calls.assignAdd(1);
        return { grown: haft.concat([grown, x]), items: list.push(items, grown.sum().add(calls)) };
      };
      const isShort = ({ items }) => list.length(items).less(3);
      const { grown, items } = whileLoop(isShort, step, { grown: x, items: list.empty() });
      return { grown, items: list.stack(items) };
    };
    return { fn, inputs: ROWS, feeds: batchesOf(3), needs: 'AssignAddVariableOp' };
  },

  'a custom gradient'() {
    const scale = variable(tensor(3), { trainable: false });
    const round = customGradient((x) => ({ value: x.round(), gradient: (dy) => dy.mul(scale) }));
    return { fn: ({ x }) => ({ y: round(x), dx: grad((h) => round(h).sum())(x) }), inputs: ROWS, feeds: batchesOf(3) };
  },

  'strings and tables'() {
    const ids = new LookupTable(['a', 'b', 'naïve'], tensor([1, 2, 3], { dtype: 'int32' }));
    const labels = new LookupTable([1, 2, 3], ['one', 'two', 'three'], { defaultValue: '?' });
    const vectors = new LookupTable(['a', 'c'], normal([2, 2]));
    const fn = ({ text }) => ({ label: labels.lookup(ids.lookup(haft.strings.lower(text))), v: vectors.lookup(text) });
    const feeds = [{ text: tensor(['A', 'naïve']) }, { text: tensor(['c', 'b', 'a']) }];
    return { fn, inputs: { text: { dtype: 'string', shape: [null] } }, feeds, needs: 'lookup table' };
  },

  'a table that changes'() {
    const seen = new LookupTable(['a'], [10]);
    const fn = ({ word }) => ({ size: seen.insert(word, seen.lookup(word).add(1)).size(), count: seen.lookup(word) });
    const feeds = [['a', 'b'], ['b']].map((words) => ({ word: tensor(words) }));
    return { fn, inputs: { word: { dtype: 'string', shape: [null] } }, feeds, needs: 'lookup table' };
  },

  'dtypes for which TensorFlow has no kernel'() {
    const fn = ({ x }) => {
      const bytes = x.abs().mul(60).cast('uint8');
      return {
        product: bytes.matmul(bytes.transpose()),
        power: bytes.pow(3),
        half: rawOp('Rint', [x.cast('float16')])[0],
      };
    };
    return { fn, inputs: ROWS, feeds: batchesOf(3) };
  },

  'a grouped and dilated convolution': () =>
    convolving((x, w) => haft.conv2d(x, w, { dilations: 2, padding: 'same' }), [2, 3, 2, 6]),

  'a dilated depthwise convolution': () =>
    convolving((x, w) => haft.depthwiseConv2d(x, w, { dilations: [2, 1] }), [3, 2, 4, 2]),

  'a lone concat, and a channels-first bias and batch norm'() {
    const [scale, offset, attrs] = [normal([7]).exp(), normal([7]), { data_format: 'NCHW', is_training: false }];
    const normalise = (x) => rawOp('FusedBatchNormV3', [x, scale, offset, offset, scale], attrs)[0];
    const fn = ({ x }) => ({
      dx: grad((h) => normalise(h).sin().sum())(x),
      biased: rawOp('BiasAdd', [x.sum([2, 3]), offset], { data_format: 'NCHW' })[0],
      joined: rawOp('ConcatV2', [x, tensor(1, { dtype: 'int32' })])[0],
    });
    return { fn, inputs: IMAGES, feeds: batchesOf(7, 6, 4) };
  },

  'channels first'() {
    const attrs = { strides: [1, 1, 2, 1], padding: 'SAME', data_format: 'NCHW' };
    const pool = (x) => rawOp('MaxPool', [x], { ...attrs, ksize: [1, 1, 2, 3] })[0];
    return convolving((x, w) => pool(rawOp('Conv2D', [x, w], attrs)[0]), [2, 2, 7, 3]);
  },
};
