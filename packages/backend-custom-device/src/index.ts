export type { LoggedOp } from './devices/logging.js';
export { CustomDeviceTensorHandle } from './handle.js';
export { packHandles } from './pack.js';
export { DevicePlacement } from './placement.js';
export type { CustomDevice, CustomOperation, CustomTensor } from './protocol.js';
export { findCustomDevice, registerCustomDevice } from './registry.js';
