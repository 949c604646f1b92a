// Functions to translate. Running one eagerly says what its module has to give.

import * as haft from 'haft';
import { cond, grad, linalg, list, switchCase, tensor, variable, whileLoop } from 'haft';

let seed = 0;
const normal = (...shape) => haft.randomNormal(shape, { seed: ++seed });
const int = (value) => tensor(value, { dtype: 'int32' });

function repeat(count, step, initial) {
  return whileLoop(
    ([i]) => i.less(count),
    ([i, state]) => [i.add(1), step(state, i)],
    [int(0), initial],
  )[1];
}

function withGradient(f) {
  return (x, ...rest) => [
    f(x, ...rest),
    grad((h) =>
      f(h, ...rest)
        .sin()
        .sum(),
    )(x),
  ];
}

function doubling(x) {
  return whileLoop(
    (h) => h.abs().sum().less(100),
    (h) => h.mul(h.tanh().abs().add(1.5)),
    x,
  );
}

function modelGradients(model, x) {
  const fn = (input) => {
    const { value, grads } = haft.variableGrads(() => model.forward(input).square().mean());
    return [value, ...grads.values()];
  };
  return { fn, runs: [[x]] };
}

/** What is the same whichever signs or phases the vectors are given. */
function factorisations(a) {
  const square = a.matmul(linalg.adjoint(a));
  const [values, vectors] = haft.rawOp('SelfAdjointEigV2', [square]);
  const [s, u, v] = haft.rawOp('Svd', [a]);
  const rebuild = (left, middle, right) => left.mul(middle.cast(a.dtype).expandDims(-2)).matmul(linalg.adjoint(right));
  const qr = [true, false].flatMap((full_matrices) => haft.rawOp('Qr', [a], { full_matrices }));
  const lu = haft.rawOp('Lu', [a.slice('..., :3, :3')]);
  return [values, rebuild(vectors, values, vectors), s, rebuild(u, s, v), linalg.adjoint(u).matmul(u), ...qr, ...lu];
}

/** Each gives a function, the arguments of some runs of it, and any options. */
export const PROGRAMS = {
  'captured weights'() {
    const [w, b] = [variable(normal(3, 40)), normal(40)];
    return { fn: (x) => ({ y: x.matmul(w).add(b).relu(), b }), runs: [[normal(2, 3)]] };
  },

  'a loop whose length depends on data': () => ({ fn: doubling, runs: [1, 0.01, 500].map((k) => [normal(3).mul(k)]) }),

  'the gradient of that loop': () => ({
    fn: withGradient((x) => doubling(x).div(50)),
    runs: [1, 0.1, 500].map((k) => [normal(3).mul(k)]),
    options: { maxIterations: 30 },
  }),

  'branches and their gradients'() {
    const choose = (x, k) =>
      switchCase(k, [
        () => x,
        () => x.exp(),
        () =>
          cond(
            x.sum().less(0),
            () => x.square(),
            () => x.cos(),
          ),
      ]);
    const runs = [0, 1, 2, 7, -1].flatMap((k) => [1, -1].map((sign) => [normal(3).abs().mul(sign), int(k)]));
    return { fn: withGradient(choose), runs };
  },

  'loops within loops, with a branch, and their gradients'() {
    const w = variable(normal(3, 3).mul(0.5));
    const inner = (h, j) =>
      cond(
        h.sum().greater(j.cast('float32').sub(1)),
        () => h.matmul(w).tanh(),
        () => h.sin(),
      );
    return {
      fn: withGradient((x) => repeat(3, (h) => repeat(4, inner, h).add(h), x)),
      runs: [[normal(2, 3)], [normal(2, 3)]],
    };
  },

  'an inner loop as long as the outer one has run': () => ({
    fn: withGradient((x) => repeat(4, (h, i) => repeat(i, (g) => g.sin().add(0.1), h), x)),
    runs: [[normal(3)]],
  }),

  'the second gradient of a loop'() {
    const cube = (x) => repeat(2, (h) => h.mul(x), x).sum();
    return { fn: (x) => grad((h) => grad(cube)(h).sum())(x), runs: [[normal(3)]] };
  },

  'a loop that never runs': () => ({ fn: withGradient((x) => repeat(0, (h) => h.square(), x)), runs: [[normal(3)]] }),

  'a loop whose shapes change': () => ({
    fn: (x) => repeat(3, (h, i) => haft.concat([h, x.slice([0, i])]), x),
    runs: [[normal(4)]],
  }),

  'a loop that indexes by its counter': () => ({
    fn: withGradient((x) => repeat(5, (h, i) => h.mul(x.slice(i)).tanh(), haft.ones([2]))),
    runs: [[normal(5, 2)]],
  }),

  lists() {
    const collect = (x) => {
      const rows = list.unstack(x);
      const pushed = repeat(4, (items, i) => list.push(items, list.get(rows, i).square()), list.empty());
      const set = repeat(3, (items, i) => list.set(items, i.add(1), list.get(pushed, i)), list.reserve(5));
      const [shorter, last] = list.pop(pushed);
      return haft.concat([list.stack(shorter), list.stack(set), last.expandDims(0)]);
    };
    return { fn: withGradient(collect), runs: [[normal(4, 2)]] };
  },

  'variables that a loop and a branch assign'() {
    const [total, count] = [variable(normal(3)), variable(int(0))];
    const step = (h) => {
      cond(
        h.sum().greater(0),
        () => void count.assignAdd(1),
        () => void total.assign(total.mul(h)),
      );
      return h.sub(total.assignAdd(h).tanh());
    };
    const runs = [[normal(3)], [normal(3)], [normal(3)]];
    return { fn: (x) => repeat(4, step, x), runs, options: { variables: [count, total] } };
  },

  'random numbers from a seed': () => ({
    fn: (x, seed) => [haft.dropout(x, 0.5, { seed }), haft.randomNormal([9], { seed })],
    runs: [[normal(20), int([1, 2])]],
  }),

  'an LSTM and its gradients': () => modelGradients(new haft.LSTM(3, 4, { returnSequences: true }), normal(2, 6, 3)),

  'a transformer and its gradients': () => modelGradients(new haft.TransformerBlock(8, { heads: 2 }), normal(2, 5, 8)),

  'real factorisations': () => ({ fn: factorisations, runs: [[normal(2, 5, 3)]] }),

  'complex factorisations': () => ({ fn: factorisations, runs: [[haft.complex(normal(3, 4), normal(3, 4))]] }),

  'values for which StableHLO names no result': () => ({
    fn: (x, n) => [
      ...['int8', 'uint8', 'int32', 'uint64', 'bool', 'float16'].map((dtype) => x.cast(dtype)),
      ...['ArgMax', 'ArgMin'].map((op) => haft.rawOp(op, [x, int(0)])[0]),
      haft.rawOp('TopKV2', [x, int(7)])[1],
      ...['LeftShift', 'RightShift'].map((op) => haft.rawOp(op, [n.add(-3), n])[0]),
      int(3).pow(n),
    ],
    runs: [[tensor([1.5, -300, Infinity, NaN, -Infinity, 3e10, -0]), int([0, 1, 31, 32, 70, 1000])]],
  }),
};
