// Runs an exported workload on random inputs. Usage: onnxruntime-worker.mjs INSTALL_FOLDER MODEL

import { createRequire } from 'node:module';
import { serve } from '../dist/serve.js';

const [folder, model] = process.argv.slice(2);
const { env, InferenceSession, Tensor } = createRequire(`${folder}/`)('onnxruntime-node');

function feed({ name, type, shape }) {
  const length = shape.reduce((product, size) => product * size, 1);
  if (type === 'int32')
    return new Tensor(
      Int32Array.from({ length }, () => 30_000 * Math.random()),
      shape,
    );
  return new Tensor(
    new Float32Array(length).map(() => (name === 'mask' ? 1 : 2 * Math.random() - 1)),
    shape,
  );
}

const session = await InferenceSession.create(model, { graphOptimizationLevel: 'all' });
const feeds = Object.fromEntries(session.inputMetadata.map((input) => [input.name, feed(input)]));
await serve(`onnxruntime-node ${env.versions.node}`, () => session.run(feeds));
