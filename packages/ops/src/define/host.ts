import type { Interruption } from '@haft/compiler/internal';
import type {
  AbstractFunction,
  HostTensor,
  ImmediateExecutionContext,
  ImmediateExecutionTensorHandle,
  Shape,
  TensorSpec,
} from '@haft/core';
import type { RefCounted } from '@haft/core/internal';

/**
 * Work that can be suspended. It yields a handle whose value it needs on the host, and is resumed with that value,
 * which it must not change. The executor also yields the runs that it wants. The driver decides whether to block.
 */
export type Steps<Result> = Generator<ImmediateExecutionTensorHandle | Interruption, Result, HostTensor>;

/** What the executor offers to an op that runs on the host. */
export interface Host {
  readonly context: ImmediateExecutionContext;
  /** A handle for an object, which takes over the caller's reference to it. It is a scalar by default. */
  wrap(
    dtype: 'resource' | 'variant',
    payload: RefCounted,
    content?: TensorSpec,
    shape?: Shape,
  ): ImmediateExecutionTensorHandle;
  /** Borrows `args`; the results are the caller's. */
  call(fn: AbstractFunction, args: readonly ImmediateExecutionTensorHandle[]): Steps<ImmediateExecutionTensorHandle[]>;
}
