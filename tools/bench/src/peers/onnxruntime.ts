import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runStep } from '@haft/scripts/programs';
import { pythonWith } from '@haft/scripts/pythons';
import { makeOnce } from '../cache.js';
import type { Form, Peer, Runtime } from '../runtime.js';
import { isTraining, type WorkloadName } from '../workloads.js';
import { npmPackages, PEER_CACHE, peerScript } from './install.js';
import { PYTHON_ENVIRONMENT } from './python.js';

/** An export is out of date when one of these changes. */
const EXPORT_SOURCES = ['export_onnx.py', 'torch_models.py', 'sizes.py'];

export const onnxruntime: Peer = { id: 'onnxruntime', name: 'onnxruntime-node', setUp };

async function setUp(): Promise<Runtime> {
  const folder = await npmPackages('onnxruntime', ['onnxruntime-node']);

  async function forms(workload: WorkloadName): Promise<Form[]> {
    if (isTraining(workload)) return [];
    const args = [peerScript('onnxruntime-worker.mjs'), folder, await exported(workload)];
    return [{ name: 'session', program: process.execPath, args }];
  }

  return { name: onnxruntime.name, forms };
}

function exported(workload: WorkloadName): Promise<string> {
  const hash = createHash('sha256');
  for (const name of EXPORT_SOURCES) hash.update(readFileSync(peerScript(name)));
  const file = join(PEER_CACHE, 'onnx-models', `${workload}-${hash.digest('hex').slice(0, 8)}.onnx`);
  return makeOnce(file, async (draft) => {
    const python = await pythonWith('onnx-export');
    const args = ['-B', peerScript('export_onnx.py'), workload, draft];
    await runStep(`Exporting ${workload} from PyTorch`, python, args, { env: PYTHON_ENVIRONMENT });
  });
}
