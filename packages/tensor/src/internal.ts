// For Haft's own packages. Nothing here is promised to stay.

export { BackgroundCaller } from './execution/background-caller.js';
export { callFunction } from './execution/call.js';
export { checkContext, eagerContextOf } from './execution/contexts.js';
export { fromHost, snapshotOf } from './execution/host-transfer.js';
export { requireTensor } from './execution/operands.js';
export { currentScope, outsideScopes } from './execution/scope.js';
export { Setting } from './execution/setting.js';
export { checkSignal, requireSignal } from './execution/signals.js';
export { outsideTrace } from './execution/state.js';
export * from './index.js';
export * from './support/checks.js';
export { type RandomState, randomState, setRandomState } from './support/random-stream.js';
export { requireFunction, requireSynchronous } from './transforms/callbacks.js';
export { type Traced, traceFunction } from './transforms/tracing.js';
export { disposeTensors, isPlainObject, mapTensors, tensorsIn } from './transforms/tree.js';
export { refuseAnotherCopy } from './values/copies.js';
export { describe } from './values/from-values.js';
export { toSpec } from './values/spec.js';
export { variableBehind } from './variable-registry.js';
