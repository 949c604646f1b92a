import { GraphContext, type TracingOptions } from '@haft/backend-graph';
import type { TracingContext } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { describe } from '@haft/tensor/internal';
import { MlirContext } from './mlir-kind.js';

const ENGINES = { graphdef: GraphContext, mlir: MlirContext };

/** TensorFlow's names for the tracing kinds. */
export type TracingEngine = keyof typeof ENGINES;

/** Opens the trace of a function called `name`: of kind kGraph for `'graphdef'`, and kMlir for `'mlir'`. */
export function createTracingContext(engine: TracingEngine, name: string, options?: TracingOptions): TracingContext {
  if (!Object.hasOwn(ENGINES, engine)) {
    throw invalidArgument(`createTracingContext: the engine must be 'graphdef' or 'mlir', not ${describe(engine)}.`);
  }
  return new ENGINES[engine](name, options);
}
