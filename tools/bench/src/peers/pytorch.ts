import { dirname, join } from 'node:path';
import { pythonWith } from '@haft/scripts/pythons';
import type { Form, Peer, Runtime } from '../runtime.js';
import { isEager, type WorkloadName } from '../workloads.js';
import { peerScript } from './install.js';
import { PYTHON_ENVIRONMENT } from './python.js';

export const pytorch: Peer = { id: 'pytorch', name: 'PyTorch', setUp };

async function setUp(): Promise<Runtime> {
  const program = await pythonWith('pytorch');
  const env = {
    ...PYTHON_ENVIRONMENT,
    TORCHINDUCTOR_CACHE_DIR: join(dirname(program), '..', 'inductor-cache'),
    // A pool of compile workers would compete with whoever is being timed.
    TORCHINDUCTOR_COMPILE_THREADS: '1',
    // Lets inference pack its weights once, and fuse activations into convolutions.
    TORCHINDUCTOR_FREEZING: '1',
  };

  function forms(workload: WorkloadName): Form[] {
    const names = isEager(workload) ? ['eager'] : ['eager', 'compiled'];
    return names.map((name) => ({ name, program, args: [peerScript('pytorch_worker.py'), workload, name], env }));
  }

  return { name: pytorch.name, forms };
}
