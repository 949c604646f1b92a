import {
  AbstractFunction,
  type Attrs,
  type ImmediateExecutionTensorHandle as Handle,
  type ImmediateExecutionContext,
  StatusError,
  type TensorSpec,
} from '@haft/core';
import { formatType, unrefAll } from '@haft/core/internal';
import type { CustomDevice, CustomOperation } from '../protocol.js';
import { type Forwarded, forwardedCopies, unwrapInputs, wrapForwarded } from './forwarding.js';

/** An op that has run, or failed. */
export interface LoggedOp {
  readonly name: string;
  readonly attrs: Attrs;
  readonly inputs: readonly TensorSpec[];
  /** Empty if it failed. */
  readonly outputs: readonly TensorSpec[];
  readonly error?: StatusError;
}

export type Log = (line: string, op: LoggedOp) => void;

function typeOf(handle: Handle): TensorSpec {
  try {
    return { dtype: handle.dtype, shape: handle.shape };
  } catch {
    // The output of a queued op that has failed has no shape, and its error is for whoever reads it.
    return { dtype: handle.dtype, shape: null };
  }
}

function lineFor({ name, attrs, inputs, outputs, error }: LoggedOp): string {
  const title = attrs.f instanceof AbstractFunction ? `${name}<${attrs.f.name}>` : name;
  const results = outputs.map(formatType).join(', ');
  const outcome = error === undefined ? (outputs.length === 1 ? results : `(${results})`) : error.code;
  return `${title}(${inputs.map(formatType).join(', ')}) -> ${outcome}`;
}

/** Runs each op in `inner`, and reports it. */
export function createLoggingDevice(inner: ImmediateExecutionContext, log: Log): CustomDevice<Forwarded> {
  const report = ({ name, attrs, inputs }: CustomOperation, outputs: readonly Handle[], error?: StatusError): void => {
    const logged = { name, attrs, inputs: inputs.map(typeOf), outputs: outputs.map(typeOf), error };
    log(lineFor(logged), logged);
  };
  return {
    ...forwardedCopies(inner),
    execute(operation, placement) {
      let outputs: Handle[];
      try {
        outputs = operation.run(unwrapInputs(operation, placement), inner);
      } catch (error) {
        if (error instanceof StatusError) report(operation, [], error);
        throw error;
      }
      try {
        report(operation, outputs);
      } catch (error) {
        unrefAll(outputs);
        throw error;
      }
      return outputs.map((output) => wrapForwarded(placement, output));
    },
  };
}
