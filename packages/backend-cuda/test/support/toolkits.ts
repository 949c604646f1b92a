// NVIDIA's real headers and compilers: those of the machine, and those that conda-forge has for CUDA 12 and 13.

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { loadAddon, SYSTEM, toolkitFolders } from '@haft/backend-cuda/internal';
import { condaFile } from '../../../../tools/scripts/src/support/conda.mjs';
import { Failure } from '../../../../tools/scripts/src/support/failure.mjs';
import { withEnvironment } from './test-driver.js';

const TARGET = join('targets', process.arch === 'arm64' ? 'sbsa-linux' : 'x86_64-linux');
const PLATFORM = process.arch === 'arm64' ? 'linux-aarch64' : 'linux-64';

/** Gives the environment's folder, or undefined where nothing can be installed. */
async function fromConda(environment: string, packages: string[], file: string): Promise<string | undefined> {
  try {
    // Without the libraries that the headers belong to, which are gigabytes.
    const path = await condaFile({ environment, packages: ['--no-deps', ...packages], file: join(TARGET, file) });
    return path.slice(0, -join(TARGET, file).length);
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

function machineFolders(): string[] {
  return withEnvironment({ HAFT_CUDA_PATH: undefined }, () => [...toolkitFolders()]);
}

export async function headerSets(): Promise<{ name: string; folders: string[]; isComplete: boolean }[]> {
  const sets = [];
  for (const version of [12, 13]) {
    const names = [`cuda-cudart-dev_${PLATFORM}`, `cuda-crt-dev_${PLATFORM}`, 'cuda-nvrtc-dev', 'libcublas-dev'];
    const packages = [...[...names, `cuda-cccl_${PLATFORM}`].map((name) => `${name}=${version}`), 'libcudnn-dev=9'];
    const prefix = await fromConda(`cuda/headers-${version}`, packages, 'include/cuda.h');
    const folders = prefix && [join(prefix, TARGET, 'include'), join(prefix, 'include')];
    if (folders) sets.push({ name: `CUDA ${version} from conda-forge`, folders, isComplete: true });
  }
  const includes = machineFolders().map((folder) => join(dirname(folder), 'include'));
  const own = includes.find((folder) => existsSync(join(folder, 'cuda.h')));
  return own === undefined ? sets : [...sets, { name: 'this machine’s toolkit', folders: [own], isComplete: false }];
}

/** The real NVRTC, through the addon. */
export async function realCompiler() {
  const prefix = await fromConda('cuda/nvrtc-13', ['cuda-nvrtc=13'], 'lib/libnvrtc.so.13');
  const folders = prefix ? [join(prefix, TARGET, 'lib')] : machineFolders();
  const paths = folders.flatMap((folder) => [13, 12].map((version) => join(folder, `libnvrtc.so.${version}`)));
  for (const path of paths.filter((each) => dirname(each) === join(SYSTEM) || existsSync(each))) {
    try {
      return new (loadAddon().Compiler)(path);
    } catch (error) {
      if (error.code !== 'UNAVAILABLE') throw error;
    }
  }
  return undefined;
}
