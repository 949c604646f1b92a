import { join } from 'node:path';
import { runStep } from '@haft/scripts/programs';
import { pythonWith } from '@haft/scripts/pythons';
import { makeOnce } from '../cache.js';
import { isModel, modelFolder } from '../models.js';
import type { Form, Peer, Runtime } from '../runtime.js';
import type { WorkloadName } from '../workloads.js';
import { npmPackages, peerScript } from './install.js';
import { PYTHON_ENVIRONMENT } from './python.js';

/** This backend reads no SavedModel, and lacks the gradients of a convolution's filter and of an embedding. */
const WASM_WORKLOADS: readonly WorkloadName[] = ['dispatch', 'matmul', 'chain', 'mlp'];

export const tfjsWasm: Peer = { id: 'tfjs-wasm', name: 'tfjs', setUp: setUpWasm };
export const tfjsNode: Peer = { id: 'tfjs-node', name: 'tfjs-node', setUp: setUpNode };

function install(): Promise<string> {
  const packages = ['tfjs', 'tfjs-backend-wasm', 'tfjs-node'].map((name) => `@tensorflow/${name}@4`);
  return npmPackages('tfjs', packages);
}

function form(folder: string, workload: WorkloadName, backend: 'wasm' | 'native'): Form {
  const model = isModel(workload) ? [modelFolder(workload)] : [];
  const args = [peerScript('tfjs-worker.mjs'), folder, workload, backend, ...model];
  return { name: backend, program: process.execPath, args };
}

async function setUpWasm(): Promise<Runtime> {
  const folder = await install();
  return {
    name: tfjsWasm.name,
    forms: (workload: WorkloadName): Form[] =>
      WASM_WORKLOADS.includes(workload) ? [form(folder, workload, 'wasm')] : [],
  };
}

/** Its install script downloads a TensorFlow of 2022. Linking its addon to the TensorFlow peer needs no download. */
async function setUpNode(): Promise<Runtime> {
  const folder = await install();
  const libraries = join(await pythonWith('tensorflow'), '../../lib');
  const root = join(folder, 'node_modules/@tensorflow/tfjs-node');
  await makeOnce(join(root, 'lib/napi-v8/tfjs_binding.node'), (draft) => {
    const headers = [
      join(process.execPath, '../../include/node'),
      join(libraries, 'python3.12/site-packages/tensorflow/include'),
    ];
    const args = [
      ...['-std=c++17', '-O2', '-shared', '-fPIC', '-DNAPI_VERSION=8', '-DNODE_GYP_MODULE_NAME=tfjs_binding'],
      ...headers.map((path) => `-I${path}`),
      ...['binding/tfjs_backend.cc', 'binding/tfjs_binding.cc', '-o', draft],
      ...['cc', 'framework'].map((name) => join(libraries, `libtensorflow_${name}.so`)),
    ];
    return runStep("Compiling tfjs-node's addon", process.env.CXX ?? 'c++', args, { cwd: root });
  });
  // Node must start with conda-forge's libstdc++, which is newer than the system's.
  const env = { ...PYTHON_ENVIRONMENT, LD_LIBRARY_PATH: libraries };
  return {
    name: tfjsNode.name,
    forms: (workload: WorkloadName): Form[] => [{ ...form(folder, workload, 'native'), env }],
  };
}
