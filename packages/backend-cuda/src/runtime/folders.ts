// Where NVIDIA's libraries may lie: in a CUDA toolkit, a conda environment, or pip's packages.

import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

/** Stands for the folders that the system's loader searches, `LD_LIBRARY_PATH` among them. */
export const SYSTEM = '';

/** Containers and WSL mount the driver here, not always with an entry for the loader. */
const DRIVER_FOLDERS = ['/usr/local/nvidia/lib64', '/usr/lib/wsl/lib'];
const PYTHON_TIMEOUT_MS = 5000;

export function namesIn(folder: string, pattern: RegExp): string[] {
  try {
    return readdirSync(folder).filter((name) => pattern.test(name));
  } catch {
    return [];
  }
}

function pathsIn(folder: string, pattern: RegExp): string[] {
  return namesIn(folder, pattern).map((name) => join(folder, name));
}

/** pip gives each library of CUDA 12 a folder, and puts all of CUDA 13 but cuDNN in one. */
function pipFolders(sitePackages: string): string[] {
  return pathsIn(join(sitePackages, 'nvidia'), /^(cu\d+|cuda_nvrtc|cublas|cudnn)$/).map((path) => join(path, 'lib'));
}

/** `root` is a folder of libraries, a toolkit, a conda or Python environment, or a `site-packages`. */
function foldersUnder(root: string): string[] {
  const sitePackages = pathsIn(join(root, 'lib'), /^python3/).map((python) => join(python, 'site-packages'));
  const folders = [root, join(root, 'lib64'), join(root, 'lib'), ...[root, ...sitePackages].flatMap(pipFolders)];
  return folders.filter((folder) => existsSync(folder));
}

function foldersOfPython(): string[] {
  const program = 'import sys; print("\\n".join(sys.path))';
  const { stdout } = spawnSync('python3', ['-c', program], { encoding: 'utf8', timeout: PYTHON_TIMEOUT_MS });
  return (stdout ?? '').split('\n').filter(Boolean).flatMap(pipFolders);
}

function chosenRoots(): string[] {
  return (process.env.HAFT_CUDA_PATH ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((root) => resolve(root));
}

export function driverFolders(): string[] {
  return [...chosenRoots(), SYSTEM, ...DRIVER_FOLDERS];
}

/** For NVRTC, cuBLAS and cuDNN, in order. Python is asked only by a caller that has found nothing before. */
export function* toolkitFolders(): Generator<string> {
  const chosen = chosenRoots();
  if (chosen.length > 0) {
    yield* new Set([...chosen, ...chosen.flatMap(foldersUnder)]);
    return;
  }
  const { CUDA_HOME, CUDA_PATH, CONDA_PREFIX, VIRTUAL_ENV } = process.env;
  yield* [CUDA_HOME, CUDA_PATH, CONDA_PREFIX, VIRTUAL_ENV].flatMap((root) => (root ? foldersUnder(resolve(root)) : []));
  yield SYSTEM;
  yield* [...pathsIn('/usr/local', /^cuda(-1[23].*)?$/), '/opt/cuda'].flatMap(foldersUnder);
  yield* foldersOfPython();
}
