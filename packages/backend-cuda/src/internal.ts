// For Haft's own tests and tools. Nothing here is promised to stay.

export { hasKernelFor, StreamDevice } from './device.js';
export { COMPILER_OPTIONS, PRELUDE } from './kernels/prelude.js';
export { planProgram } from './plan/plan.js';
export type { KernelSource, Plan, Target } from './plan/types.js';
export { loadAddon } from './runtime/addon.js';
export { SYSTEM, toolkitFolders } from './runtime/folders.js';
