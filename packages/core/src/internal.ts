// For Haft's own packages. Nothing here is promised to stay.

export { NO_ATTRS } from './attrs.js';
export { executeOp } from './context.js';
export * from './copies.js';
export type { CustomDeviceRouter } from './custom-device-router.js';
export * from './device-name.js';
export * from './dtype.js';
export * from './half.js';
export * from './has-value.js';
export * from './heap.js';
export * from './host-tensor.js';
export * from './index.js';
export * from './interface-version.js';
export { CONTEXT_KINDS, FUNCTION_KINDS, HANDLE_KINDS } from './kinds.js';
export * from './ref-counted.js';
export * from './reservations.js';
export * from './shape.js';
export * from './status.js';
export * from './summary.js';
export { failingGradient, missingGradient } from './tape/gradients.js';
export * from './time-slice.js';
export * from './value-spec.js';
export * from './variable-resource.js';
