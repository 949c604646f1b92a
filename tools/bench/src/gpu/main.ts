// `npm run bench -- --device cuda`. It installs nothing, as a GPU's host may have no network.

import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { type CudaInfo, cuda } from '@haft/backend-cuda';
import { Failure } from '@haft/scripts/failure';
import { findProgram, runCaptured } from '@haft/scripts/programs';
import { describeHardware, formatRounds } from '../format.js';
import { positiveNumber } from '../options.js';
import { peerScript } from '../peers/install.js';
import { type RaceResult, race } from '../race.js';
import type { Runtime } from '../runtime.js';
import { compare } from '../sections/workloads.js';
import { type Assignment, FULL_SIZES, GPU_WORKLOADS, type GpuWorkloadName, TINY_SIZES } from './workloads.js';

const WORKER = fileURLToPath(new URL('./worker.js', import.meta.url));
const NAMES = Object.keys(GPU_WORKLOADS) as GpuWorkloadName[];

const FLAGS = {
  device: { type: 'string' },
  tf32: { type: 'boolean', default: false },
  tiny: { type: 'boolean', default: false },
  python: { type: 'string', default: 'python3' },
  rounds: { type: 'string', default: '1' },
  seconds: { type: 'string', default: '2' },
  help: { type: 'boolean', short: 'h', default: false },
} as const;

const USAGE = `Usage: npm run bench -- --device cuda [workloads] [options]

Workloads (all by default):
${NAMES.map((name) => `  ${name.padEnd(14)}${GPU_WORKLOADS[name]}`).join('\n')}

Options:
  --tf32        Allow TF32 in both runtimes
  --tiny        Use tiny sizes, to try the set-up
  --python P    The Python that has PyTorch (${FLAGS.python.default})
  --rounds N    How many rounds there are (${FLAGS.rounds.default})
  --seconds S   The least time that each runtime gets in a round (${FLAGS.seconds.default})`;

interface GpuOptions {
  readonly workloads: readonly GpuWorkloadName[];
  readonly tf32: boolean;
  readonly tiny: boolean;
  readonly python: string;
  readonly rounds: number;
  readonly seconds: number;
  readonly help: boolean;
}

function parseGpuOptions(args: string[]): GpuOptions {
  try {
    const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
    const unknown = positionals.find((name) => !Object.hasOwn(GPU_WORKLOADS, name));
    if (unknown !== undefined) throw new Error(`There is no workload named "${unknown}" on a GPU.`);
    return {
      ...values,
      workloads: NAMES.filter((name) => positionals.length === 0 || positionals.includes(name)),
      rounds: positiveNumber('--rounds', values.rounds, 'whole number'),
      seconds: positiveNumber('--seconds', values.seconds, 'number'),
    };
  } catch (error) {
    throw new Failure(`${(error as Error).message}\n\n${USAGE}`);
  }
}

function describeGpu(): CudaInfo {
  try {
    return cuda().info;
  } catch (error) {
    throw new Failure((error as Error).message);
  }
}

async function pythonWithGpu(name: string): Promise<string | undefined> {
  const python = findProgram([name]);
  const probe = ['-c', 'import torch; assert torch.cuda.is_available()'];
  return python !== undefined && (await runCaptured(python, probe)).status === 0 ? python : undefined;
}

/** A workload that fails does not stop the others, as time on a GPU is short. */
export async function benchOnGpu(args: string[]): Promise<number> {
  const options = parseGpuOptions(args);
  if (options.help) {
    console.log(USAGE);
    return 0;
  }
  const { name, driverVersion, nvrtcVersion } = describeGpu();
  const { tf32, tiny } = options;
  console.log(
    `${name}, CUDA ${driverVersion}, NVRTC ${nvrtcVersion}, TF32 ${tf32 ? 'on' : 'off'}\n${describeHardware()}`,
  );
  if (tiny) console.log('The sizes are tiny, so these times compare nothing.');

  function runtime(title: string, program: string, script: string): Runtime<GpuWorkloadName> {
    const assign = (workload: GpuWorkloadName): Assignment => ({
      workload,
      tf32,
      sizes: tiny ? TINY_SIZES : FULL_SIZES,
    });
    return {
      name: title,
      forms: (workload) => [{ name: 'cuda', program, args: [script, JSON.stringify(assign(workload))] }],
    };
  }

  const python = await pythonWithGpu(options.python);
  if (python === undefined)
    console.log(`PyTorch is left out: ${options.python} has none that sees a GPU. See --python.`);
  const peers = python === undefined ? [] : [runtime('PyTorch eager', python, peerScript('pytorch_gpu_worker.py'))];
  const results: RaceResult[] = [];
  for (const workload of options.workloads) {
    try {
      const result = await race(workload, runtime('Haft', process.execPath, WORKER), peers, options);
      const times = [result.haft, ...result.peers].map((each) => `${each.runtime} ${formatRounds(each.rounds)} ms`);
      console.error(`${workload}: ${times.join(', ')}`);
      results.push(result);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      console.error(error.message);
    }
  }
  if (results.length > 0) console.log(['', ...compare(results).lines].join('\n'));
  return results.length === options.workloads.length ? 0 : 1;
}
