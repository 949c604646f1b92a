// For Haft's own packages. Nothing here is promised to stay.

export { createLoggingDevice } from './devices/logging.js';
export { createNumericsDevice } from './devices/numerics.js';
export { ParallelCustomDevice } from './devices/parallel.js';
export * from './index.js';
export { unusedDeviceName } from './registry.js';
export { copyToContext } from './transfer.js';
