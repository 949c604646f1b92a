// What a user of custom devices needs, and what their authors do.

export {
  type CustomDevice,
  CustomDeviceTensorHandle,
  type CustomOperation,
  type CustomTensor,
  DevicePlacement,
  type LoggedOp,
  registerCustomDevice,
} from '@haft/backend-custom-device';
export type { ImmediateExecutionTensorHandle } from '@haft/core';
export * from './parallel.js';
export {
  type CustomDeviceOptions,
  type LoggingDeviceOptions,
  loggingDevice,
  type NumericsDeviceOptions,
  numericsDevice,
} from './ready-made.js';
