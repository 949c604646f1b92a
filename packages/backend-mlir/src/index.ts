export { createTracingContext, type TracingEngine } from './engines.js';
export { MlirContext, MlirFunction, MlirOperation, MlirTensorHandle } from './mlir-kind.js';
export { type StableHloArgument, type StableHloOptions, toStableHlo } from './stablehlo.js';
