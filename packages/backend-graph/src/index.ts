export { GraphTensorHandle } from './graph.js';
export { GraphContext, type GraphContextOptions } from './graph-context.js';
export { GraphFunction } from './graph-function.js';
export { GraphOperation } from './graph-operation.js';
