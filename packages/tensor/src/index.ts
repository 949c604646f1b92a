export type { QueueLimits } from '@haft/backend-tfrt';
export type { Device, MemoryUsage } from '@haft/compiler';
export { type DType, type PartialShape, type Shape, type StatusCode, StatusError, type TensorSpec } from '@haft/core';
export * from './devices/index.js';
export {
  type Context,
  type ContextOptions,
  createContext,
  defaultContext,
  setDefaultContext,
} from './execution/contexts.js';
export { memory } from './execution/memory.js';
export type { ShapeLike, Size, TensorLike } from './execution/operands.js';
export { keep, scope } from './execution/scope.js';
export { withSignal } from './execution/signals.js';
export * from './functions/activation.js';
export * from './functions/bitwise.js';
export * from './functions/complex.js';
export * from './functions/create.js';
export * from './functions/debug.js';
export * from './functions/dropout.js';
export * from './functions/einsum.js';
export * as fft from './functions/fft.js';
export * as image from './functions/image.js';
export * from './functions/indexing.js';
export * as linalg from './functions/linalg.js';
export * as list from './functions/list.js';
export * from './functions/logic.js';
export * from './functions/math.js';
export * from './functions/normalization.js';
export { to } from './functions/placement.js';
export * as random from './functions/random.js';
export {
  type NormalOptions,
  normal as randomNormal,
  type RandomOptions,
  type UniformOptions,
  uniform as randomUniform,
} from './functions/random.js';
export * from './functions/raw-op.js';
export * from './functions/reduce.js';
export * from './functions/search.js';
export * from './functions/segment.js';
export * from './functions/shape.js';
export * from './functions/spatial.js';
export * from './functions/special.js';
export * from './functions/statistics.js';
export * as strings from './functions/strings.js';
export * from './lookup-table.js';
export { type ProfileOptions, profile } from './profile/profile.js';
export type { KernelProfile, Profile } from './profile/recorded-profile.js';
export { Batcher, type BatcherOptions, type BatchFunction } from './serving/batcher.js';
export { type Seed, setSeed } from './support/random-stream.js';
export { type FromBytesOptions, Tensor, type TensorMessage } from './tensor.js';
export * from './transforms/autodiff.js';
export type { SignatureTree } from './transforms/call-key.js';
export * from './transforms/control-flow.js';
export * from './transforms/custom-gradient.js';
export * from './transforms/gradient-tape.js';
export * from './transforms/jit.js';
export type { TensorTree } from './transforms/tree.js';
export type { Complex, ComplexOf, DataOf, Nested, RealOf, ScalarOf, TensorValues } from './values/types.js';
export * from './variable.js';
