import type { DeviceBuffer, Executable } from '@haft/compiler';
import { FULL_BARRIER, Launch, PartitionedExecutable } from '@haft/compiler/internal';
import type { HostTensor } from '@haft/core';
import { VariableResource } from '@haft/core/internal';
import { lengthToHold, type Steps } from '@haft/ops/internal';
import { KeyedType, sameValue } from './keys.js';
import type { Runtime, RuntimeHandle } from './runtime.js';
import { checkFitsVariable, type Specialized } from './specialize.js';

const NO_VALUE = new KeyedType('resource', []);
const NO_REPEATS: readonly number[] = [];

function variableOf(handle: RuntimeHandle): VariableResource {
  return handle.payload as VariableResource;
}

/** A variable is known by the type of its current value. */
export function typeKey(handle: RuntimeHandle): KeyedType {
  if (handle.dtype !== 'resource') return handle.type;
  const variable = handle.payload;
  return variable instanceof VariableResource && variable.isInitialized
    ? (variable.value as RuntimeHandle).type
    : NO_VALUE;
}

/** Zero for a tensor. NaN, which equals nothing, for a resource that is not a variable. */
function serialOf(handle: RuntimeHandle): number {
  if (handle.dtype !== 'resource') return 0;
  const { payload } = handle;
  return payload instanceof VariableResource ? payload.serial : Number.NaN;
}

/** Pairs of positions that refer to the same resource, as a flat list. */
export function repeatedResources(inputs: readonly RuntimeHandle[]): readonly number[] {
  let repeats = NO_REPEATS;
  let seen: Map<unknown, number> | undefined;
  for (let position = 0; position < inputs.length; position++) {
    if (inputs[position].dtype !== 'resource') continue;
    seen ??= new Map();
    const first = seen.get(inputs[position].payload);
    if (first === undefined) seen.set(inputs[position].payload, position);
    else repeats = [...repeats, first, position];
  }
  return repeats;
}

export function lengthsAt(inputs: readonly RuntimeHandle[], positions: readonly number[]): number[] {
  return positions.map((position) => lengthToHold(inputs[position].hostValue()));
}

/** A segment as compiled for inputs of certain types, and for the values of a few of them. */
export class Plan {
  readonly largest: Specialized['largest'];
  readonly #types: readonly KeyedType[];
  readonly #keyed: readonly number[];
  readonly #values: readonly HostTensor[];
  readonly #measured: readonly number[];
  readonly #lengths: readonly number[];
  /** Absent where there are too few resources to repeat one. */
  readonly #repeats: readonly number[] | undefined;
  /** The variables at each position when the repeats last matched. */
  #serials: readonly number[] | undefined;
  readonly #runtime: Runtime;
  readonly #executable: Executable;
  readonly #sources: Specialized['sources'];
  readonly #outputs: Specialized['outputs'];
  readonly #writes: Specialized['writes'];
  /** Runs that are suspended. The cache may evict the plan meanwhile. */
  #users = 0;
  #isDisposed = false;

  /** Takes over `executable`, which was compiled from the specialised program. */
  constructor(
    runtime: Runtime,
    specialized: Specialized,
    executable: Executable,
    inputs: readonly RuntimeHandle[],
    keyed: readonly number[],
  ) {
    this.#types = inputs.map(typeKey);
    this.largest = specialized.largest;
    this.#keyed = keyed;
    this.#values = keyed.map((position) => inputs[position].hostValue());
    this.#measured = specialized.measured;
    this.#lengths = lengthsAt(inputs, specialized.measured);
    const resources = inputs.filter((input) => input.dtype === 'resource');
    this.#repeats = resources.length > 1 ? repeatedResources(inputs) : undefined;
    this.#runtime = runtime;
    this.#executable = executable;
    this.#sources = specialized.sources;
    this.#outputs = specialized.outputs;
    this.#writes = specialized.writes;
  }

  fits(inputs: readonly RuntimeHandle[]): boolean {
    const types = this.#types;
    for (let i = 0; i < types.length; i++) {
      if (!types[i].equals(typeKey(inputs[i]))) return false;
    }
    const keyed = this.#keyed;
    for (let i = 0; i < keyed.length; i++) {
      if (!sameValue(this.#values[i].data, inputs[keyed[i]].hostValue().data)) return false;
    }
    if (this.#measured.length > 0 && !sameValue(this.#lengths, lengthsAt(inputs, this.#measured))) return false;
    return this.#repeats === undefined || this.#hasSameRepeats(inputs);
  }

  get isBrief(): boolean {
    return this.#executable.isBrief === true;
  }

  /** Borrows the inputs. If it throws, no variable has changed. */
  run(inputs: readonly RuntimeHandle[]): RuntimeHandle[] {
    return this.#adopt(inputs, this.#executable.run(this.#buffersOf(inputs)));
  }

  /** As `run`. `isLast` says that the results go straight to the driver, which then need not wait for them. */
  *steps(inputs: readonly RuntimeHandle[], explain: Launch['explain'], isLast: boolean): Steps<RuntimeHandle[]> {
    const executable = this.#executable;
    this.#users++;
    try {
      if (executable instanceof PartitionedExecutable) {
        yield FULL_BARRIER;
        return this.#adopt(inputs, yield* executable.runInSteps(this.#buffersOf(inputs), explain));
      }
      // A variable is assigned only a value that has been computed.
      const launch = new Launch(executable, this.#buffersOf(inputs), explain, isLast && this.#writes.length === 0);
      yield launch;
      return this.#adopt(inputs, launch.outputs);
    } finally {
      if (--this.#users === 0 && this.#isDisposed) executable.dispose();
    }
  }

  dispose(): void {
    this.#isDisposed = true;
    if (this.#users === 0) this.#executable.dispose();
  }

  /** A model passes the same hundreds of variables in every call, and need not have them sorted out each time. */
  #hasSameRepeats(inputs: readonly RuntimeHandle[]): boolean {
    if (this.#serials?.every((serial, position) => serial === serialOf(inputs[position]))) return true;
    if (!sameValue(this.#repeats, repeatedResources(inputs))) return false;
    this.#serials = inputs.map(serialOf);
    return true;
  }

  #buffersOf(inputs: readonly RuntimeHandle[]): DeviceBuffer[] {
    const sources = this.#sources;
    const writes = this.#writes;
    for (let i = 0; i < writes.length; i++) checkFitsVariable(variableOf(inputs[writes[i].source]), writes[i].type);
    const buffers = new Array<DeviceBuffer>(sources.length);
    for (let i = 0; i < sources.length; i++) {
      const input = inputs[sources[i]];
      buffers[i] = (input.dtype === 'resource' ? (variableOf(input).value as RuntimeHandle) : input).buffer;
    }
    return buffers;
  }

  #adopt(inputs: readonly RuntimeHandle[], results: readonly DeviceBuffer[]): RuntimeHandle[] {
    const outputs = this.#outputs;
    const writes = this.#writes;
    const handles = new Array<RuntimeHandle>(outputs.length);
    let next = 0;
    for (let i = 0; i < outputs.length; i++) {
      const output = outputs[i];
      if (typeof output === 'number') handles[i] = inputs[output].alias();
      else handles[i] = this.#runtime.adopt(output.type, results[next++], output.value);
    }
    for (let i = 0; i < writes.length; i++) {
      variableOf(inputs[writes[i].source]).assign(this.#runtime.adopt(writes[i].type, results[next++]));
    }
    return handles;
  }
}
