// The Python environments that hold other runtimes. Each is installed into the user's cache at first use.

import { condaProgram } from './conda.mjs';

const PACKAGES = {
  tensorflow: ['python=3.12', 'tensorflow-cpu=2.19'],
  pytorch: ['pytorch-cpu'],
  // Apart from the PyTorch that is timed, because onnx would hold that one back.
  'onnx-export': ['pytorch-cpu<2.14', 'onnx'],
  jax: ['python=3.12', 'jaxlib=0.9.*=cpu*', 'jax=0.9'],
  'training-files': ['python=3.12', 'safetensors', 'tensorboard', 'ml_dtypes'],
};

/**
 * The path of a Python that has this runtime.
 * @param {keyof typeof PACKAGES} runtime
 * @returns {Promise<string>}
 */
export function pythonWith(runtime) {
  return condaProgram({ environment: `peers/${runtime}`, packages: PACKAGES[runtime], program: 'python' });
}
