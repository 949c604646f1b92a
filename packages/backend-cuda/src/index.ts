export { type CudaDevice, type CudaInfo, cuda } from './device.js';
export type { CudaOptions } from './options.js';
