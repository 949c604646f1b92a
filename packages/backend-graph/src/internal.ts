// For Haft's own packages. Nothing here is promised to stay.

export * from './executor/bounded-cache.js';
export * from './executor/function-runner.js';
export * from './executor/host-op.js';
export * from './executor/keys.js';
export * from './executor/runtime.js';
export * from './executor/segment.js';
export { escapedTensorError } from './graph-context.js';
export * from './hoist.js';
export * from './resolve-op.js';
