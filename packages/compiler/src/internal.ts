// For Haft's own packages. Nothing here is promised to stay.

export * from './builder/builder.js';
export * as linalg from './builder/linalg.js';
export { compileInSteps, compileProgram } from './compile.js';
export { checkDeviceInterface } from './device-interface.js';
export { fallbackCount, PartitionedExecutable } from './fallback/executable.js';
export { homeDevice } from './fallback/placement.js';
export { formatProgram } from './format.js';
export * from './index.js';
export { coalesce, denseLayout, isDense } from './layout.js';
export { storageOf } from './nodes.js';
export { type FoldedConvParams, foldPadding } from './passes/fold-padding.js';
export { optimize } from './passes/optimize.js';
export { recomputeCheapValues } from './passes/recompute.js';
export { removeDead } from './passes/remove-dead.js';
export { type Rewriter, rewrite } from './passes/rewrite.js';
export * from './primitives.js';
export { flopsOf } from './profile/cost.js';
export { type ObservedRun, observeRuns } from './profile/observed.js';
export { ConstantEvaluator } from './reference/constant-evaluator.js';
export { referenceDevice } from './reference/device.js';
export * from './resumable.js';
export { Arena, type Block } from './schedule/arena.js';
export * from './schedule/rows/types.js';
export { schedule, scheduleInSteps } from './schedule/schedule.js';
export * from './schedule/types.js';
