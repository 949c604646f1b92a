import { fileURLToPath } from 'node:url';
import type { Form, Runtime } from '../runtime.js';
import type { WorkloadName } from '../workloads.js';

const WORKER_SCRIPT = fileURLToPath(new URL('./worker.js', import.meta.url));

export const haft: Runtime = {
  name: 'Haft',
  forms: (workload: WorkloadName): Form[] => [
    { name: 'cpu', program: process.execPath, args: [WORKER_SCRIPT, workload] },
  ],
};
