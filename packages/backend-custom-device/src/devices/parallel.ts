import {
  type AbstractFunction,
  type ImmediateExecutionTensorHandle as Handle,
  type HostTensor,
  type ImmediateExecutionContext,
  StatusError,
} from '@haft/core';
import {
  internalError,
  invalidArgument,
  parseDeviceName,
  summarize,
  unimplemented,
  unrefAll,
} from '@haft/core/internal';
import { bind, findOp, type OpDef } from '@haft/ops/internal';
import type { CustomDeviceTensorHandle } from '../handle.js';
import type { DevicePlacement } from '../placement.js';
import type { CustomDevice, CustomOperation } from '../protocol.js';
import { copyToContext } from '../transfer.js';
import { ALL_REDUCE, allReduce, hasAllReduce } from './all-reduce.js';
import { asControlOp, expand, functionsOf } from './expand.js';
import { constantIn } from './forwarding.js';
import { ParallelTensor } from './parallel-tensor.js';
import { runInStages } from './stages.js';

type Placement = DevicePlacement<ParallelTensor>;

const PLAIN_ADVICE = 'Use parallel.replicate(x) for the same value on every device, or parallel.pack for one on each.';

/** `CPU:0`, `CPU:1` and so on. Contexts that share a device are told apart by their order. */
function labelsOf(contexts: readonly ImmediateExecutionContext[]): string[] {
  const names = contexts.map((context) => parseDeviceName(context.deviceName));
  const labels = names.map(({ type, id }) => `${type}:${id}`);
  if (new Set(labels).size === labels.length) return labels;
  return names.map(({ type }, index) => `${type}:${names.slice(0, index).filter((name) => name.type === type).length}`);
}

/** Runs each op on several devices. A tensor has a component on each. */
export class ParallelCustomDevice implements CustomDevice<ParallelTensor> {
  readonly #labels: readonly string[];

  constructor(private readonly contexts: readonly ImmediateExecutionContext[]) {
    this.#labels = labelsOf(contexts);
  }

  copyToDevice(): never {
    throw unimplemented(`a value cannot be copied to a parallel device. ${PLAIN_ADVICE}`);
  }

  copyFromDevice({ data: { components } }: CustomDeviceTensorHandle<ParallelTensor>): Handle {
    if (components.length === 1) return components[0].ref();
    throw unimplemented(
      `a tensor of a parallel device has ${components.length} values, so it cannot be read or copied as one. ` +
        'Use parallel.unpack(x).',
    );
  }

  placeConstant(handle: Handle, placement: Placement): Handle {
    return this.#onEach(placement, (context) => [constantIn(context, handle)])[0];
  }

  pack(handles: readonly Handle[], placement: Placement): Handle {
    this.#checkCount('pack', handles.length);
    if (handles.some((handle) => placement.holds(handle))) {
      throw invalidArgument('pack: the components must be plain tensors, but one is already on the parallel device.');
    }
    return this.#onEach(placement, (context, replica) => [copyToContext(handles[replica], context)])[0];
  }

  execute(operation: CustomOperation, placement: Placement): Handle[] {
    const { name, attrs } = operation;
    if (operation.deviceName === '') {
      throw internalError(
        `${name}: an op must be placed on the parallel device explicitly, but this one only has an input there. ` +
          PLAIN_ADVICE,
      );
    }
    if (name === 'TPUReplicatedInput') return [this.pack(operation.inputs, placement)];
    const inputs = operation.inputs.map((input, index) => {
      if (placement.holds(input)) return input.data.components;
      throw invalidArgument(
        `${name}: input ${index} is on ${input.deviceName}, not the parallel device. ${PLAIN_ADVICE}`,
      );
    });
    if (name === 'TPUReplicatedOutput' || name === ALL_REDUCE) {
      const op = bind(findOp(name) as OpDef, operation.inputs, attrs, () => undefined);
      if (name === ALL_REDUCE) {
        return [this.#join(placement, allReduce(inputs[0], inputs[1][0], op.attrs._combine as string, this.contexts))];
      }
      this.#checkCount('unpack', op.outputDTypes.length);
      return inputs[0].map((component) => component.ref());
    }
    const control = asControlOp(operation);
    if (control !== undefined && functionsOf(control).some(hasAllReduce)) {
      const call = (fn: AbstractFunction, args: readonly Handle[]): Handle[] => runInStages(fn, args, placement);
      return expand(control, operation.inputs, { call, read: (condition) => agreedValue(condition, placement) });
    }
    return this.#onEach(placement, (context, replica) => {
      const own = inputs.map((components) => components[replica]);
      return operation.run(own, context);
    });
  }

  #checkCount(activity: string, count: number): void {
    const expected = this.contexts.length;
    if (count !== expected)
      throw invalidArgument(`${activity}: there are ${expected} devices, but ${count} components.`);
  }

  /** Async contexts only queue their part, so they all work at once. A failure cancels the parts after it. */
  #onEach(placement: Placement, run: (context: ImmediateExecutionContext, replica: number) => Handle[]): Handle[] {
    const results: Handle[][] = [];
    let failure: { readonly error: unknown } | undefined;
    for (const [replica, context] of this.contexts.entries()) {
      try {
        results.push(run(context, replica));
      } catch (error) {
        // A part that was cancelled is a symptom, and a later one may tell the cause.
        const isCause = !(error instanceof StatusError && error.code === 'CANCELLED');
        if (isCause || failure === undefined) failure = { error };
        if (isCause) break;
      }
    }
    const dtypes = new Set(results.map((outputs) => outputs.map((output) => output.dtype).join(', ')));
    if (failure === undefined && dtypes.size === 1) {
      const componentsOf = (output: number): Handle[] => results.map((outputs) => outputs[output]);
      return results[0].map((_, output) => this.#join(placement, componentsOf(output)));
    }
    unrefAll(results.flat());
    throw failure
      ? failure.error
      : internalError(`the components must have one dtype, not ${[...dtypes].join(' and ')}.`);
  }

  #join(placement: Placement, components: readonly Handle[]): Handle {
    return placement.wrap(new ParallelTensor(components, this.#labels));
  }
}

/** Replicas that meet inside a branch or a loop must all take the same way. */
function agreedValue(condition: Handle, placement: Placement): HostTensor {
  const values = (placement.holds(condition) ? condition.data.components : [condition]).map((each) => each.resolve());
  const texts = values.map((value) => summarize(value));
  if (new Set(texts).size === 1) return values[0];
  throw invalidArgument(
    `a branch or loop has an all-reduce in it, so its condition must be the same on every device, not ${texts.join(', ')}.`,
  );
}
