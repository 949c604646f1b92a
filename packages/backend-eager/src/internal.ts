// For Haft's own packages. Nothing here is promised to stay.

export { DeviceOperation } from './device-operation.js';
export type { Engine } from './engine.js';
export * from './index.js';
