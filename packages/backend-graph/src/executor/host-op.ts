import { Barrier, FULL_BARRIER, Launch } from '@haft/compiler/internal';
import { type HostTensor, type ImmediateExecutionTensorHandle, StatusError, type TensorSpec } from '@haft/core';
import { checkHeapRoom, elementCount, formatType, HEAP_BYTES, isFullyKnown, unrefAll } from '@haft/core/internal';
import { type BoundOp, blameOp, byName, inferOutputs, type Steps } from '@haft/ops/internal';
import type { Runtime, RuntimeHandle } from './runtime.js';

/** Whether an op runs in TypeScript, rather than as part of a program. */
export function isHostOp({ def, attrs }: BoundOp): boolean {
  if (def.compute !== undefined && attrs.T === 'string') return true;
  return def.lower === undefined || (def.run !== undefined && Object.values(attrs).includes('variant'));
}

function* computeOnValues(runtime: Runtime, op: BoundOp, inputs: readonly RuntimeHandle[]): Steps<RuntimeHandle[]> {
  const values: HostTensor[] = [];
  for (const input of inputs) values.push(yield input);
  const outputs: ImmediateExecutionTensorHandle[] = [];
  try {
    for (const result of op.def.compute?.(byName(op, values), op.attrs) ?? []) {
      outputs.push(runtime.context.createHandle(result));
    }
    return outputs as RuntimeHandle[];
  } catch (error) {
    unrefAll(outputs);
    throw error;
  }
}

function checkRoomForStrings({ dtype, shape }: TensorSpec): void {
  if (dtype !== 'string' || !isFullyKnown(shape)) return;
  checkHeapRoom(elementCount(shape) * (HEAP_BYTES.view + HEAP_BYTES.string), () => formatType({ dtype, shape }));
}

/** Borrows the inputs; the outputs are the caller's. */
export function* runHostOp(runtime: Runtime, op: BoundOp, inputs: readonly RuntimeHandle[]): Steps<RuntimeHandle[]> {
  yield FULL_BARRIER;
  const described = inputs.map((input) => {
    const { dtype, shape, content } = input;
    return { dtype, shape, content, requiredValue: (): HostTensor => input.hostValue() };
  });
  const outputs = inferOutputs(op, described);
  try {
    for (const output of outputs) checkRoomForStrings(output);
    if (op.def.run === undefined) return yield* computeOnValues(runtime, op, inputs);
    const outcome = op.def.run(runtime, byName(op, inputs), op.attrs);
    return (Array.isArray(outcome) ? outcome : yield* outcome) as RuntimeHandle[];
  } catch (error) {
    // JavaScript refuses an array, a string or a Map beyond its limits with a RangeError.
    const isTooLarge = error instanceof RangeError;
    throw blameOp(isTooLarge ? new StatusError('RESOURCE_EXHAUSTED', `${error.message}.`) : error, op, inputs);
  }
}

/** Runs steps to their end on this thread. Their inputs have all been computed. */
export function runBlocking<Result>(steps: Steps<Result>): Result {
  let state = steps.next();
  while (!state.done) {
    const request = state.value;
    let value: HostTensor | undefined;
    try {
      if (request instanceof Launch) request.runNow();
      else if (!(request instanceof Barrier)) value = (request as RuntimeHandle | undefined)?.hostValue();
    } catch (error) {
      state = steps.throw(error);
      continue;
    }
    state = steps.next(value as HostTensor);
  }
  return state.value;
}
