export type { DType } from './dtype.js';
export type { HostData, HostTensor } from './host-tensor.js';
export type { Dims, PartialShape, Shape, TensorSpec, TensorType } from './shape.js';
export { type Status, type StatusCode, StatusError } from './status.js';
