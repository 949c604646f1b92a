// For Haft's own packages. Nothing here is promised to stay.

export * from './executor/bounded-cache.js';
export * from './executor/function-runner.js';
export * from './executor/host-op.js';
export * from './executor/keys.js';
export { Plan } from './executor/plan.js';
export * from './executor/runtime.js';
export * from './executor/segment.js';
export { checkFitsVariable } from './executor/specialize.js';
export { constantOf, type GraphNode, isStateful, RecordedHandle } from './graph.js';
export * from './hoist.js';
export * from './index.js';
export * from './recorded-function.js';
export * from './recorded-operation.js';
export * from './recorder.js';
export { replayNode } from './replay.js';
export * from './resolve-op.js';
