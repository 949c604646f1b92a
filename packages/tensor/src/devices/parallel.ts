import type { DevicePlacement } from '@haft/backend-custom-device';
import { ParallelCustomDevice } from '@haft/backend-custom-device/internal';
import type { AbstractTensorHandle, DType } from '@haft/core';
import {
  encodeNumbers,
  executeOp,
  failedPrecondition,
  formatType,
  invalidArgument,
  isFloat,
  requireValue,
  unrefAll,
} from '@haft/core/internal';
import { type Context, checkContext } from '../execution/contexts.js';
import { apply, withHandles } from '../execution/dispatch.js';
import { requireTensor } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { activeContext, state } from '../execution/state.js';
import { transfer } from '../functions/placement.js';
import { requireOptions } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import { registerReadyMade } from './ready-made.js';

const REDUCTIONS = ['sum', 'mean', 'max', 'min'] as const;

/** Runs each op on several devices. Its tensors and variables have a component on each. Gradients flow through all of these. */
export interface ParallelDevice extends DevicePlacement {
  /** Where the components are. */
  readonly contexts: readonly Context[];
  /** One tensor of a component for each device, which is moved there. They have one dtype. */
  pack<D extends DType>(components: readonly Tensor<D>[]): Tensor<D>;
  /** The components, each on its own device. */
  unpack<D extends DType>(x: Tensor<D>): Tensor<D>[];
  /** The same value on every device. */
  replicate<D extends DType>(x: Tensor<D>): Tensor<D>;
  /** Deals out the rows of `x` in order. If they do not divide evenly, the first devices get one more. */
  shard<D extends DType>(x: Tensor<D>): Tensor<D>;
  /** Gives every device the total of all components. Unlike the others, it also works inside `jit`. */
  allReduce<D extends DType>(x: Tensor<D>, reduction?: (typeof REDUCTIONS)[number]): Tensor<D>;
}

/** The options of `parallelDevice`. */
export interface ParallelDeviceOptions {
  /** The full name. The default is the first one of type PARALLEL that is free. */
  readonly name?: string;
}

type Gradients = readonly (AbstractTensorHandle | null)[];

/** Packing crosses devices, so like a copy it tells the tapes itself. */
function record(
  inputs: readonly AbstractTensorHandle[],
  outputs: readonly AbstractTensorHandle[],
  backward: (upstream: Gradients) => (AbstractTensorHandle | null)[],
): void {
  for (const { tape } of state.recordings) {
    tape.recordOperation(inputs, outputs, { compute: (_, upstream) => backward(upstream), release: () => {} });
  }
}

function packHandles(parallel: ParallelDevice, components: readonly AbstractTensorHandle[]): AbstractTensorHandle {
  const [packed] = executeOp(parallel, 'TPUReplicatedInput', components);
  const origins = components.map((component) => requireValue(component).context);
  record(components, [packed], ([upstream]) => {
    const parts = upstream === null ? [] : unpackHandle(parallel, upstream);
    try {
      return parts.map((part, replica) => transfer(part, origins[replica]));
    } finally {
      unrefAll(parts);
    }
  });
  return packed;
}

function unpackHandle(parallel: ParallelDevice, packed: AbstractTensorHandle): AbstractTensorHandle[] {
  const parts = executeOp(parallel, 'TPUReplicatedOutput', [packed], { num_replicas: parallel.contexts.length });
  // A tape holds the outputs of the ops that it keeps, so these are alive whenever this runs.
  record([packed], [...parts], (upstream) => {
    const zeros = (replica: number): AbstractTensorHandle =>
      executeOp(activeContext(parallel.contexts[replica]), 'ZerosLike', [parts[replica]])[0];
    const filled = upstream.map((each, replica) => each?.ref() ?? zeros(replica));
    try {
      return [packHandles(parallel, filled)];
    } finally {
      unrefAll(filled);
    }
  });
  return parts;
}

function requireNoTrace(op: string): void {
  if (state.trace === undefined) return;
  throw failedPrecondition(`${op}: a jitted function runs on one device throughout. Call ${op} outside it.`);
}

function pack<D extends DType>(parallel: ParallelDevice, components: readonly Tensor<D>[], op = 'pack'): Tensor<D> {
  requireNoTrace(op);
  if (!Array.isArray(components))
    throw invalidArgument(`${op}: expected a list of tensors, not ${describe(components)}.`);
  const held: AbstractTensorHandle[] = [];
  try {
    // One at a time, so that a variable is read on its own device.
    for (const each of components)
      held.push(withHandles(op, [requireTensor(each, op)], undefined, (_, [handle]) => handle.ref()));
    return new Tensor(packHandles(parallel, held));
  } finally {
    unrefAll(held);
  }
}

function unpack<D extends DType>(parallel: ParallelDevice, x: Tensor<D>): Tensor<D>[] {
  requireNoTrace('unpack');
  const parts = withHandles('unpack', [requireTensor(x, 'unpack')], undefined, (_, [handle]) =>
    unpackHandle(parallel, handle),
  );
  return parts.map((part) => new Tensor<D>(part));
}

function shard<D extends DType>(parallel: ParallelDevice, x: Tensor<D>): Tensor<D> {
  requireNoTrace('shard');
  const [rows] = requireTensor(x, 'shard').shape;
  if (rows === undefined) throw invalidArgument(`shard: ${formatType(x)} has no rows. Use replicate.`);
  const count = parallel.contexts.length;
  const sizes = parallel.contexts.map((_, replica) => Math.floor(rows / count) + Number(replica < rows % count));
  return scope(() => pack(parallel, x.split(sizes), 'shard'));
}

function allReduce<D extends DType>(parallel: ParallelDevice, x: Tensor<D>, reduction = 'sum'): Tensor<D> {
  const { dtype } = requireTensor(x, 'allReduce');
  if (!REDUCTIONS.some((each) => each === reduction)) {
    throw invalidArgument(`allReduce: the reduction is one of ${REDUCTIONS.join(', ')}, not ${describe(reduction)}.`);
  }
  const count = parallel.contexts.length;
  if (reduction === 'mean') {
    if (!isFloat(dtype)) throw invalidArgument(`allReduce: a mean takes floats, not ${dtype}. Cast first.`);
    return scope(() => allReduce(parallel, x).div(count));
  }
  const everyone = encodeNumbers([...parallel.contexts.keys()], 'int32', [1, count]);
  return apply('CrossReplicaSum', [x, everyone], { _combine: reduction }, parallel);
}

/** A device that runs each op in all of `contexts`. It is registered with the first, and released with it. */
export function parallelDevice(contexts: readonly Context[], options: ParallelDeviceOptions = {}): ParallelDevice {
  requireOptions(options, 'parallelDevice');
  const { name } = options;
  const op = 'parallelDevice';
  if (!Array.isArray(contexts) || contexts.length === 0) {
    throw invalidArgument(`${op}: expected a list of one or more contexts, not ${describe(contexts)}.`);
  }
  for (const context of contexts) checkContext(context, op);
  const own = Object.freeze([...contexts]);
  const placement = registerReadyMade(op, 'PARALLEL', { context: own[0], name }, () => new ParallelCustomDevice(own));
  placement.executors = own;
  const members: Omit<ParallelDevice, keyof DevicePlacement> = {
    contexts: own,
    pack: (components) => pack(parallel, components),
    unpack: (x) => unpack(parallel, x),
    replicate: (x) => pack(parallel, new Array<typeof x>(own.length).fill(x), 'replicate'),
    shard: (x) => shard(parallel, x),
    allReduce: (x, reduction) => allReduce(parallel, x, reduction),
  };
  const parallel: ParallelDevice = Object.assign(placement, members);
  return parallel;
}
