import { type AbstractContext, type GradientRecorder, type GradientRegistry, StatusError } from '@haft/core';
import { executeOp, failingGradient } from '@haft/core/internal';
import { bind } from '../define/bind.js';
import type { Handle, OpDef } from '../define/op-def.js';
import { buildOps, OpBuilder } from './op-builder.js';

/** An op that has run in the form that saves what its gradient needs. */
export interface Recorded {
  /** The original op's outputs. */
  readonly outputs: readonly Handle[];
  backward(g: OpBuilder, upstream: readonly (Handle | null)[]): readonly (Handle | null)[];
}

export interface Request<Attrs> {
  /** Flat. */
  readonly inputs: readonly Handle[];
  readonly attrs: Attrs;
  /** Marks the inputs that a gradient may be asked for. */
  readonly tracked: readonly boolean[];
  readonly registry: GradientRegistry;
}

/** If deriving fails, the op runs as it is, and the failure waits until its gradient is asked for. */
export function recorder(def: OpDef, prepare: NonNullable<OpDef['record']>): GradientRecorder {
  return {
    record(context, { opName, inputs, attrs }, tracked, registry) {
      const op = bind(def, inputs, attrs, (name) => context.findFunction(name));
      let run: (g: OpBuilder) => Recorded;
      try {
        run = prepare({ inputs, attrs: op.attrs, tracked, registry });
      } catch (error) {
        if (!(error instanceof StatusError)) throw error;
        const gradient = failingGradient(() => new StatusError(error.code, error.message));
        return { outputs: executeOp(context, opName, inputs, attrs), gradient };
      }
      // The builder holds the residuals, so it lives as long as the gradient.
      const forward = new OpBuilder(context);
      try {
        forward.adopt(inputs.map((input) => input.ref()));
        const { outputs, backward } = run(forward);
        const gradient = {
          compute: (into: AbstractContext, upstream: readonly (Handle | null)[]) =>
            buildOps(into, (g) => backward(g, upstream)),
          release: (): void => forward.release(),
        };
        return { outputs: outputs.map((output) => output.ref()), gradient };
      } catch (error) {
        forward.release();
        throw error;
      }
    },
  };
}

/** Gradients for `count` inputs, of which those at `indices` have one. */
export function spread(count: number, indices: readonly number[], gradients: readonly Handle[]): (Handle | null)[] {
  const all = new Array<Handle | null>(count).fill(null);
  for (const [position, index] of indices.entries()) all[index] = gradients[position];
  return all;
}
