// All that a family's file needs to define ops.

export type { Node } from '@haft/compiler';
export { invalidArgument } from '@haft/core/internal';
export type { OpBuilder, Size } from '../gradients/op-builder.js';
export * from './attr.js';
export type { Host, Steps } from './host.js';
export type { Lowering } from './lowering.js';
export * from './op-def.js';
export * from './pointwise.js';
export * from './shapes.js';
