// For Haft's own packages. Nothing here is promised to stay.

export * from './define/bind.js';
export * from './define/host.js';
export * from './define/infer.js';
export * from './define/lowering.js';
export type { OpDef, PartialInts } from './define/op-def.js';
export { normalizeAxis } from './define/shapes.js';
export { checkArguments, PartitionedCall, StatefulPartitionedCall } from './families/call.js';
export { Const } from './families/create.js';
export { tableOf } from './families/table.js';
export * from './gradients/op-builder.js';
export { TableResource } from './host/lookup-table.js';
export * from './index.js';
export { elementShapeOf } from './lists/element-shape.js';
export { findOp, opFamilies } from './table.js';
