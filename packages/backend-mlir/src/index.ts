export { createTracingContext, type TracingEngine } from './engines.js';
export { MlirContext, MlirFunction, MlirOperation, MlirTensorHandle } from './mlir-kind.js';
