import { StatusError } from '@haft/core';

const WITHOUT_VALUE = /^(\w+): the variable .* has no value/;

/**
 * To TensorFlow, a resource variable that has no value does not exist yet. Only reading it whole is
 * FAILED_PRECONDITION, as every use is in Haft.
 */
export function withTensorFlowCode(error: unknown): unknown {
  const op = error instanceof StatusError ? WITHOUT_VALUE.exec(error.message)?.[1] : undefined;
  return op === undefined || op === 'ReadVariableOp' ? error : new StatusError('NOT_FOUND', (error as Error).message);
}
