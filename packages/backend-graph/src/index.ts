export { GraphContext, GraphFunction, GraphOperation, GraphTensorHandle } from './graph-kind.js';
export type { TracingOptions } from './recorder.js';
