import { join } from 'node:path';
import { type KernelSource, loadAddon, type StreamDevice } from '@haft/backend-cuda/internal';
import { inBatches, sourceOfBatch } from './survey.js';

/** Saves the time of compiling kernels one at a time: by batches on the test driver, and by threads on a GPU. */
export function precompile(device: StreamDevice, kernels: KernelSource[]): void {
  if (!device.info.name.startsWith('Test driver')) {
    device.loadKernels(kernels);
    return;
  }
  const compiler = new (loadAddon().Compiler)(join(process.env.HAFT_CUDA_PATH, 'libnvrtc.so.13'));
  compiler.compile(inBatches(kernels).map(sourceOfBatch), ['--gpu-architecture=sm_90']);
}
