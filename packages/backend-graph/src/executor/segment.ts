import type { DeviceBuffer, Executable } from '@haft/compiler';
import { compileProgram } from '@haft/compiler/internal';
import type { HostTensor } from '@haft/core';
import { VariableResource } from '@haft/core/internal';
import { lengthToHold } from '@haft/ops/internal';
import { BoundedCache } from './bounded-cache.js';
import { hashValue, KeyedType, mix, sameValue } from './keys.js';
import type { Runtime, RuntimeHandle } from './runtime.js';
import { checkFitsVariable, type SegmentBody, type Specialized, specialize } from './specialize.js';

/** A segment keeps between this many compiled forms and twice as many. */
const PLANS_PER_SEGMENT = 32;
const NO_VALUE = new KeyedType('resource', []);
const NO_REPEATS: readonly number[] = [];

function variableOf(handle: RuntimeHandle): VariableResource {
  return handle.payload as VariableResource;
}

/** A variable is known by the type of its current value. */
function typeKey(handle: RuntimeHandle): KeyedType {
  if (handle.dtype !== 'resource') return handle.type;
  const variable = handle.payload;
  return variable instanceof VariableResource && variable.isInitialized
    ? (variable.value as RuntimeHandle).type
    : NO_VALUE;
}

/** Pairs of positions that refer to the same resource, as a flat list. */
function repeatedResources(inputs: readonly RuntimeHandle[]): readonly number[] {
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

function lengthsAt(inputs: readonly RuntimeHandle[], positions: readonly number[]): number[] {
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
  readonly #runtime: Runtime;
  readonly #executable: Executable;
  readonly #sources: Specialized['sources'];
  readonly #outputs: Specialized['outputs'];
  readonly #writes: Specialized['writes'];

  constructor(runtime: Runtime, specialized: Specialized, inputs: readonly RuntimeHandle[], keyed: readonly number[]) {
    this.#types = inputs.map(typeKey);
    this.largest = specialized.largest;
    this.#keyed = keyed;
    this.#values = keyed.map((position) => inputs[position].hostValue());
    this.#measured = specialized.measured;
    this.#lengths = lengthsAt(inputs, specialized.measured);
    const resources = inputs.filter((input) => input.dtype === 'resource');
    this.#repeats = resources.length > 1 ? repeatedResources(inputs) : undefined;
    this.#runtime = runtime;
    this.#executable = compileProgram(specialized.program, runtime.device);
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
    return this.#repeats === undefined || sameValue(this.#repeats, repeatedResources(inputs));
  }

  /** Borrows the inputs. If it throws, no variable has changed. */
  run(inputs: readonly RuntimeHandle[]): RuntimeHandle[] {
    const [sources, outputs, writes] = [this.#sources, this.#outputs, this.#writes];
    for (let i = 0; i < writes.length; i++) checkFitsVariable(variableOf(inputs[writes[i].source]), writes[i].type);
    const buffers = new Array<DeviceBuffer>(sources.length);
    for (let i = 0; i < sources.length; i++) {
      const input = inputs[sources[i]];
      buffers[i] = (input.dtype === 'resource' ? (variableOf(input).value as RuntimeHandle) : input).buffer;
    }
    const results = this.#executable.run(buffers);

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

  dispose(): void {
    this.#executable.dispose();
  }
}

/** Steps that run as one program, compiled when first needed for each set of input types. An eager op is one of these. */
export class Segment {
  /** The positions of the inputs whose values some op has asked for. */
  #keyed: readonly number[] = [];
  #measured: readonly number[] = [];
  readonly #plans = new BoundedCache<Plan>(PLANS_PER_SEGMENT);
  #latest: Plan | undefined;

  constructor(
    private readonly runtime: Runtime,
    readonly body: SegmentBody,
  ) {}

  /** The plan for these inputs, or the position of a step that cannot be lowered until those before it have run. */
  planFor(inputs: readonly RuntimeHandle[]): Plan | number {
    if (this.#latest?.fits(inputs)) return this.#latest;
    // Any use of the cache may evict the latest plan.
    this.#latest = undefined;
    const cached = this.#plans.get(this.#hash(inputs));
    const plan = cached?.fits(inputs) ? cached : this.#compile(inputs);
    if (typeof plan !== 'number') this.#latest = plan;
    return plan;
  }

  dispose(): void {
    this.#latest = undefined;
    this.#plans.clear();
  }

  #hash(inputs: readonly RuntimeHandle[]): number {
    let hash = hashValue(repeatedResources(inputs));
    for (const input of inputs) hash = mix(hash, typeKey(input).hash);
    for (const position of this.#keyed) hash = mix(hash, hashValue(inputs[position].hostValue().data));
    return lengthsAt(inputs, this.#measured).reduce(mix, hash);
  }

  #compile(inputs: readonly RuntimeHandle[]): Plan | number {
    for (;;) {
      const outcome = specialize(this.body, inputs, this.#keyed);
      if ('splitAt' in outcome) return outcome.splitAt;
      if ('valuesOf' in outcome) {
        this.#keyed = [...this.#keyed, ...outcome.valuesOf];
        continue;
      }
      this.#measured = outcome.measured;
      const plan = new Plan(this.runtime, outcome, inputs, this.#keyed);
      this.#plans.set(this.#hash(inputs), plan);
      return plan;
    }
  }
}
