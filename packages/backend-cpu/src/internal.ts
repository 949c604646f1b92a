// For Haft's own packages and tools. Nothing here is promised to stay.

export { type Addon, type CpuInfo, cpuInfo, loadAddon } from './addon.js';
export { encodeSchedule } from './encode.js';
export * from './index.js';
