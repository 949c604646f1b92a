import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { condaProgram } from '@haft/scripts/conda';
import type { Form, Peer, Runtime } from '../runtime.js';
import type { WorkloadName } from '../workloads.js';

const NAME = 'PyTorch';
const WORKER_SCRIPT = fileURLToPath(new URL('../../peers/pytorch.py', import.meta.url));

/** `dispatch` and `matmul` are eager by definition. */
const FORMS: Partial<Record<WorkloadName, readonly ('eager' | 'compiled')[]>> = {
  dispatch: ['eager'],
  matmul: ['eager'],
  chain: ['eager', 'compiled'],
  mlp: ['eager', 'compiled'],
  cnn: ['eager', 'compiled'],
};

export const pytorch: Peer = { name: NAME, setUp };

async function setUp(): Promise<Runtime> {
  const python = await condaProgram({ environment: 'peers/pytorch', packages: ['pytorch-cpu'], program: 'python' });
  const env = bestEnvironment(join(dirname(python), '..'));
  return {
    name: NAME,
    forms: (workload: WorkloadName): Form[] =>
      (FORMS[workload] ?? []).map((name) => ({ name, program: python, args: [WORKER_SCRIPT, workload, name], env })),
  };
}

function bestEnvironment(prefix: string): NodeJS.ProcessEnv {
  return {
    // Keeps freed memory in the process, which saves page faults on every step.
    MALLOC_MMAP_THRESHOLD_: '4000000000',
    MALLOC_TRIM_THRESHOLD_: '4000000000',
    // Where these are set, they hold OpenBLAS to an older processor's kernels.
    OPENBLAS_CORETYPE: undefined,
    OPENBLAS_L2_SIZE: undefined,
    TORCHINDUCTOR_CACHE_DIR: join(prefix, 'inductor-cache'),
    // A pool of compile workers would compete with whoever is being timed.
    TORCHINDUCTOR_COMPILE_THREADS: '1',
    // Only the environment's own packages.
    PYTHONHOME: undefined,
    PYTHONPATH: undefined,
    PYTHONNOUSERSITE: '1',
  };
}
