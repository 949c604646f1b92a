// Haft's declarations name `Disposable`, whatever `lib` a user's project has.
/// <reference lib="esnext.disposable" preserve="true" />

export type { Attrs, AttrValue, FunctionReference } from './attrs.js';
export { AbstractContext, ImmediateExecutionContext, TracingContext, type Upload } from './context.js';
export type { DType } from './dtype.js';
export { AbstractFunction, type ValueSpec } from './function.js';
export type { HostData, HostTensor } from './host-tensor.js';
export {
  type ContextKind,
  cast,
  dynCast,
  type FunctionKind,
  type HandleKind,
  isa,
  type OperationKind,
} from './kinds.js';
export { AbstractOperation, ImmediateExecutionOperation, TracingOperation } from './operation.js';
export type { Dims, PartialShape, Shape, TensorSpec, TensorType } from './shape.js';
export { type Status, type StatusCode, StatusError } from './status.js';
export {
  type ForwardOperation,
  type GradientFactory,
  type GradientFunction,
  type GradientRecorder,
  GradientRegistry,
  type GradientRule,
} from './tape/gradients.js';
export { Tape } from './tape/tape.js';
export { TapeContext, TapeOperation } from './tape/tape-context.js';
export {
  AbstractTensorHandle,
  type FullType,
  type HandleState,
  ImmediateExecutionTensorHandle,
  TracingTensorHandle,
} from './tensor-handle.js';
