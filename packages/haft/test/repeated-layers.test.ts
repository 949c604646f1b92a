// A function that meets many shapes compiles one of its repeated layers for each, and gives the same answers.

import { createContext, jit, randomNormal, scope, tensor, variable } from 'haft';
import { expect, test } from 'vitest';
import { cpu, observedContext } from './support/contexts.js';

const WIDTH = 6;
const DEPTH = 6;

function weightsIn(context) {
  return Array.from({ length: DEPTH }, (_, seed) => variable(randomNormal([WIDTH, WIDTH], { seed, context })));
}

/** About forty ops a layer. Each reads its own weights, the input and the length, and the layer `odd` differs. */
function encode(input, weights, { odd = -1, kind = 'constant' } = {}) {
  return weights.reduce((x, kernel, layer) => {
    const projected = x.matmul(kernel);
    let mixed = projected.matmul(x, { transposeB: true }).softmax().matmul(x).add(input);
    for (let i = 1; i <= 8; i++) {
      const isOdd = layer === odd && i === 4;
      const scaled = mixed.mul(isOdd && kind === 'constant' ? -1 : 1 + i / 8).tanh();
      mixed = scaled.sub((isOdd && kind === 'wiring' ? x : projected).mean(0)).sin();
    }
    return mixed;
  }, input.cos());
}

function traced(body) {
  return jit(body, { signature: [{ dtype: 'float32', shape: [null, WIDTH] }] });
}

test.each([
  { mode: 'eager', odd: -1 },
  { mode: 'async', odd: -1 },
  { mode: 'eager', odd: 3, kind: 'wiring' },
  { mode: 'eager', odd: 4, kind: 'constant' },
])('answers stay those of eager ops: $mode, $kind', async ({ mode, ...options }) => {
  const context = mode === 'eager' ? cpu : createContext({ device: 'cpu', mode });
  const weights = weightsIn(context);
  const model = traced((x) => encode(x, weights, options));
  for (const length of [1, 2, 3, 4, 5, 6, 2]) {
    await scope(async () => {
      const x = randomNormal([length, WIDTH], { seed: length, context });
      expect(
        await model(x)
          .sub(encode(x, weights, options))
          .abs()
          .max()
          .toArray(),
      ).toBeLessThan(1e-3);
    });
  }
});

function nodesCompiledByLength(makeBody) {
  let nodes = 0;
  const context = observedContext({ onCompile: (program) => (nodes += program.nodes.length) });
  const model = traced(makeBody(weightsIn(context)));
  return [7, 8, 9, 10, 11, 12].map((length) => {
    const x = tensor(new Float32Array(length * WIDTH), { shape: [length, WIDTH], context });
    nodes = 0;
    model(x);
    return nodes;
  });
}

test('a later length compiles much less than the first', () => {
  const counts = nodesCompiledByLength((weights) => (x) => encode(x, weights));
  expect(counts.at(-1)).toBeLessThan(counts[0] / 2);
});

test('a function that writes a variable stays one program', () => {
  const counts = nodesCompiledByLength((weights) => (x) => {
    weights[0].assignAdd(weights[1]);
    return encode(x, weights);
  });
  expect(counts.at(-1)).toBe(counts[0]);
});
