export type * from '@haft/compiler';
export { formatProgram, isElementwise } from '@haft/compiler/internal';
export { type DType, type HostTensor, type Shape, StatusError, type TensorType } from '@haft/core';
export { bytesOfTensor, tensorOfBytes } from './bytes.js';
export type { DeviceCheck } from './check.js';
export { type CheckOptions, checkDevice, type DeviceReport, deviceChecks } from './kit.js';
