import { pythonWith } from '@haft/scripts/pythons';
import { isModel, modelFolder } from '../models.js';
import type { Form, Peer, Runtime } from '../runtime.js';
import { isEager, type WorkloadName } from '../workloads.js';
import { peerScript } from './install.js';
import { PYTHON_ENVIRONMENT } from './python.js';

export const tensorflow: Peer = { id: 'tensorflow', name: 'TensorFlow', setUp };

async function setUp(): Promise<Runtime> {
  const program = await pythonWith('tensorflow');

  function forms(workload: WorkloadName): Form[] {
    const model = isModel(workload) ? [modelFolder(workload)] : [];
    return (isEager(workload) ? ['eager'] : ['graph', 'XLA']).map((name) => ({
      name,
      program,
      args: [peerScript('tensorflow_worker.py'), workload, name, ...model],
      env: PYTHON_ENVIRONMENT,
    }));
  }

  return { name: tensorflow.name, forms };
}
