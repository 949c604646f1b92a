// The workloads in TensorFlow.js. Usage: tfjs-worker.mjs INSTALL_FOLDER WORKLOAD wasm|native [MODEL]

import { createRequire } from 'node:module';
import { serve } from '../dist/serve.js';

const [folder, workload, backend, modelFolder] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const tf = require(backend === 'wasm' ? '@tensorflow/tfjs' : '@tensorflow/tfjs-node');

const weights = (...shape) => tf.variable(tf.randomNormal(shape, 0, 0.05));
const integers = (shape, limit) => tf.randomUniform(shape, 0, limit, 'int32');
const sequence =
  (...layers) =>
  (input) =>
    layers.reduce((x, layer) => layer(x), input);

function dense(inputs, outputs, activation) {
  const [b, bias] = [weights(inputs, outputs), weights(outputs)];
  return (a) => tf.fused.matMul({ a, b, bias, activation });
}

function pooledConvolution(inputs, outputs) {
  const [filter, bias] = [weights(3, 3, inputs, outputs), weights(outputs)];
  return (x) =>
    tf.fused.conv2d({ x, filter, bias, strides: 1, pad: 'same', activation: 'relu' }).maxPool(2, 2, 'valid');
}

function norm(width) {
  const [scale, offset] = [tf.variable(tf.ones([width])), weights(width)];
  return (x) => {
    const centred = x.sub(x.mean(-1, true));
    return centred.mul(centred.square().mean(-1, true).add(1e-5).rsqrt()).mul(scale).add(offset);
  };
}

function training(model, inputs, labels, classes) {
  const adam = tf.train.adam(1e-3);
  const targets = tf.oneHot(labels, classes).toFloat();
  const loss = () => tf.losses.softmaxCrossEntropy(targets, model(inputs));
  return () => tf.tidy(() => adam.minimize(loss, true).dataSync()[0]);
}

function gpt() {
  const [vocabulary, batch, length, width, heads] = [256, 16, 128, 128, 4];
  const [table, positions] = [weights(vocabulary, width), weights(length, width)];
  const hidden = tf.linalg
    .bandPart(tf.ones([length, length]), -1, 0)
    .sub(1)
    .mul(1e9);
  const embed = (tokens) => table.gather(tokens).reshape([batch, length, width]).add(positions).reshape([-1, width]);
  const gelu = (x) => x.mul(0.5).mul(x.mul(Math.SQRT1_2).erf().add(1));

  function attend(projected) {
    const byHead = (x) => x.reshape([batch, length, heads, -1]).transpose([0, 2, 1, 3]);
    const [q, k, v] = projected.split(3, 1).map(byHead);
    const scores = tf.matMul(q.div(Math.sqrt(width / heads)), k, false, true);
    return scores.add(hidden).softmax().matMul(v).transpose([0, 2, 1, 3]).reshape([-1, width]);
  }

  function residual(inner, middle, outer) {
    const branch = sequence(norm(width), dense(width, inner), middle, dense(outer, width));
    return (x) => x.add(branch(x));
  }

  const block = () => sequence(residual(3 * width, attend, width), residual(4 * width, gelu, 4 * width));
  const model = sequence(embed, ...Array.from({ length: 4 }, block), norm(width), dense(width, vocabulary));
  return training(model, integers([batch * length], vocabulary), integers([batch * length], vocabulary), vocabulary);
}

async function savedModel() {
  const model = await tf.node.loadSavedModel(`${modelFolder}/model`);
  const inputs =
    workload === 'bert'
      ? { tokens: integers([1, 128], 30_000), mask: tf.ones([1, 128], 'int32') }
      : { image: tf.randomNormal([1, 224, 224, 3]) };
  return () => tf.dispose(model.predict(inputs));
}

function binary(op, shape) {
  const [a, b] = [tf.randomNormal(shape), tf.randomNormal(shape)];
  return () => op(a, b).dispose();
}

const WORKLOADS = {
  dispatch: () => binary(tf.add, [4]),
  matmul: () => binary(tf.matMul, [1024, 1024]),
  chain() {
    const x = tf.randomNormal([2 ** 22]);
    const gelu = () => x.mul(0.5).mul(x.add(x.square().mul(x).mul(0.044715)).mul(0.79788456).tanh().add(1));
    return () => tf.tidy(gelu).dispose();
  },
  mlp() {
    const model = sequence(dense(784, 256, 'relu'), dense(256, 10));
    return training(model, tf.randomNormal([64, 784]), integers([64], 10), 10);
  },
  cnn() {
    const features = sequence(pooledConvolution(1, 32), pooledConvolution(32, 64), (x) => x.reshape([64, -1]));
    const model = sequence(features, dense(7 * 7 * 64, 128, 'relu'), dense(128, 10));
    return training(model, tf.randomNormal([64, 28, 28, 1]), integers([64], 10), 10);
  },
  gpt,
};

tf.enableProdMode();
if (backend === 'wasm') {
  require('@tensorflow/tfjs-backend-wasm');
  if (!(await tf.setBackend('wasm'))) throw new Error('The wasm backend did not start.');
}
const run = modelFolder === undefined ? WORKLOADS[workload]() : await savedModel();
await serve(`tfjs ${tf.version_core}`, run);
