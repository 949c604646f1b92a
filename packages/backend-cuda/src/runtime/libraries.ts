// Finds and opens each of NVIDIA's libraries, or says what was looked for.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { type Addon, type Gpu, type NativeCompiler, type NativeStream, unavailable } from './addon.js';
import { driverFolders, namesIn, SYSTEM, toolkitFolders } from './folders.js';

/** The newest first. */
const CUDA_VERSIONS = [13, 12];

interface Search<T> {
  readonly title: string;
  readonly files: readonly string[];
  readonly folders: Iterable<string>;
  /** What the library loads by name from its own folder, where the loader may not look. Loaded in this order. */
  readonly companions?: readonly RegExp[];
  readonly advice: string;
  /** Throws if this copy will not do. */
  readonly open: (path: string) => T;
}

function preloadCompanions(addon: Addon, folder: string, companions: readonly RegExp[]): void {
  for (const name of folder === SYSTEM ? [] : companions.flatMap((pattern) => namesIn(folder, pattern))) {
    try {
      addon.preload(join(folder, name));
    } catch {
      // The library itself says so, if it needs this one.
    }
  }
}

function find<T>(addon: Addon, { title, files, folders, companions = [], advice, open }: Search<T>): T {
  const places: string[] = [];
  const refusals: string[] = [];
  for (const folder of folders) {
    places.push(folder === SYSTEM ? "the system's library path" : folder);
    for (const path of files.map((file) => join(folder, file))) {
      if (folder !== SYSTEM && !existsSync(path)) continue;
      try {
        preloadCompanions(addon, folder, companions);
        return open(path);
      } catch (error) {
        const { message } = error as Error;
        if (!message.startsWith(`${path}: cannot open shared object`)) refusals.push(`\nFound ${path}, but ${message}`);
      }
    }
  }
  const looked = `Looked for ${files.join(' or ')} in: ${places.join(', ')}.`;
  throw unavailable(`no usable ${title} was found.\n${looked}${refusals.join('')}\n${advice}`);
}

export interface Driver {
  readonly path: string;
  readonly version: string;
  readonly gpus: readonly Gpu[];
  /** The major versions of CUDA that it can run. */
  readonly cudaVersions: readonly number[];
}

export function openDriver(addon: Addon): Driver {
  return find(addon, {
    title: 'NVIDIA driver',
    files: ['libcuda.so.1'],
    folders: driverFolders(),
    advice: 'It needs an NVIDIA GPU and a driver for CUDA 12 or 13, which `nvidia-smi` would show.',
    open(path) {
      const { version, gpus } = addon.describeDriver(path);
      const major = Math.floor(version / 1000);
      const cudaVersions = CUDA_VERSIONS.filter((each) => each <= major);
      if (cudaVersions.length === 0) throw new Error(`it is for CUDA ${major}.`);
      if (gpus.length === 0) throw new Error('it shows no GPU.');
      return { path, version: `${major}.${(version % 1000) / 10}`, gpus, cudaVersions };
    },
  });
}

function installAdvice(pip: string, conda: string): string {
  return (
    `Install it with \`pip install ${pip}\` or \`conda install -c conda-forge ${conda}\`, ` +
    'or name its folder in HAFT_CUDA_PATH.'
  );
}

/** Given only a name, the loader chose the file, which the process's own map then shows. */
function sizeOfLoaded(path: string): number | undefined {
  try {
    if (isAbsolute(path)) return statSync(path).size;
    const mapped = readFileSync('/proc/self/maps', 'utf8').match(/\/.*/g);
    return statSync(mapped?.find((file) => basename(file).startsWith(path)) ?? '').size;
  } catch {
    return undefined;
  }
}

export interface Compiler {
  readonly native: NativeCompiler;
  /** Tells apart builds that report one version. */
  readonly identity: string;
  /** Machine code for the GPU, or for one that is newer than the compiler, PTX. */
  readonly target: string;
}

export function openCompiler(addon: Addon, cudaVersions: readonly number[], architecture: number): Compiler {
  return find(addon, {
    title: 'NVRTC',
    files: cudaVersions.map((version) => `libnvrtc.so.${version}`),
    folders: toolkitFolders(),
    companions: [/^libnvrtc-builtins\.so\.\d+\.\d+$/],
    advice: installAdvice(cudaVersions[0] === 12 ? 'nvidia-cuda-nvrtc-cu12' : 'nvidia-cuda-nvrtc', 'cuda-nvrtc'),
    open(path) {
      const native = new addon.Compiler(path);
      const nearest = Math.max(...native.architectures.filter((each) => each <= architecture));
      if (nearest === -Infinity) throw new Error(`it does not compile for sm_${architecture}.`);
      const identity = `${native.version} ${sizeOfLoaded(path)}`;
      return { native, identity, target: nearest === architecture ? `sm_${nearest}` : `compute_${nearest}` };
    },
  });
}

export function openBlas(addon: Addon, cudaVersions: readonly number[], stream: NativeStream): void {
  find(addon, {
    title: 'cuBLAS',
    files: cudaVersions.map((version) => `libcublas.so.${version}`),
    folders: toolkitFolders(),
    companions: [/^libcublasLt\.so\.\d+$/],
    advice: installAdvice(cudaVersions[0] === 12 ? 'nvidia-cublas-cu12' : 'nvidia-cublas', 'libcublas'),
    open: (path) => stream.openBlas(path),
  });
}

export function openDnn(addon: Addon, cudaVersions: readonly number[], stream: NativeStream): void {
  find(addon, {
    title: 'cuDNN',
    files: ['libcudnn.so.9'],
    folders: toolkitFolders(),
    companions: [/^libcudnn_graph\.so\.9$/, /^libcudnn_ops\.so\.9$/, /^libcudnn_(cnn|heuristic|engines_\w+)\.so\.9$/],
    advice: installAdvice(`nvidia-cudnn-cu${cudaVersions[0]}`, 'libcudnn'),
    open: (path) => stream.openDnn(path),
  });
}
