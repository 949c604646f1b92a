import {
  BoundedCache,
  hashValue,
  isHostOp,
  type KeyedType,
  mix,
  type Plan,
  type Runtime,
  runBlocking,
  runHostOp,
  Segment,
  sameValue,
} from '@haft/backend-graph/internal';
import type { Attrs, HostTensor } from '@haft/core';
import { NO_ATTRS } from '@haft/core/internal';
import { type BoundOp, bind, blameOp, type OpDef, type Steps } from '@haft/ops/internal';
import type { EagerTensorHandle } from './eager-handle.js';

/** A context keeps between this many compiled ops and twice as many. */
const OPS_PER_CONTEXT = 1024;
const NO_CONSTANTS: ReadonlyMap<number, HostTensor> = new Map();

/** An op, bound to its attributes and its inputs' types. Unless it runs on the host, it is a segment of one step. */
export class PreparedOp {
  readonly #segment: Segment | undefined;

  constructor(
    private readonly runtime: Runtime,
    readonly op: BoundOp,
    private readonly attrs: Attrs,
    private readonly types: readonly KeyedType[],
  ) {
    const inputs = types.map((_, index) => index);
    const outputs = op.outputDTypes.map((_, index) => inputs.length + index);
    const body = { steps: [{ op, inputs, outputs }], inputs, outputs, constants: NO_CONSTANTS, prefersValues: true };
    this.#segment = isHostOp(op) ? undefined : new Segment(runtime, body);
  }

  fits(def: OpDef, attrs: Attrs, inputs: readonly EagerTensorHandle[]): boolean {
    const { types } = this;
    if (def !== this.op.def || inputs.length !== types.length) return false;
    for (let i = 0; i < types.length; i++) {
      if (!types[i].equals(inputs[i].type)) return false;
    }
    return attrs === this.attrs || sameValue(attrs, this.attrs);
  }

  /** Borrows the inputs, which have been computed; the outputs are the caller's. */
  run(inputs: readonly EagerTensorHandle[]): EagerTensorHandle[] {
    const plan = this.planFor(inputs);
    if (plan === undefined) return runBlocking(this.steps(inputs));
    try {
      return plan.run(inputs) as EagerTensorHandle[];
    } catch (error) {
      throw blameOp(error, this.op, inputs);
    }
  }

  /** As `run`, for any driver. */
  *steps(inputs: readonly EagerTensorHandle[]): Steps<EagerTensorHandle[]> {
    if (this.#segment === undefined) {
      return withOwnIdentities((yield* runHostOp(this.runtime, this.op, inputs)) as EagerTensorHandle[]);
    }
    const explain = (error: unknown): unknown => blameOp(error, this.op, inputs);
    try {
      const plan = (yield* this.#segment.planFor(inputs)) as Plan;
      return (yield* plan.steps(inputs, explain, true)) as EagerTensorHandle[];
    } catch (error) {
      throw explain(error);
    }
  }

  /** Compiles the op for inputs that have been computed, unless it runs on the host. */
  planFor(inputs: readonly EagerTensorHandle[]): Plan | undefined {
    const segment = this.#segment;
    if (segment === undefined) return undefined;
    try {
      // A single step has nothing before it to split off.
      return segment.cachedPlan(inputs) ?? (runBlocking(segment.planFor(inputs)) as Plan);
    } catch (error) {
      throw blameOp(error, this.op, inputs);
    }
  }

  dispose(): void {
    this.#segment?.dispose();
  }
}

/** Tapes know tensors by identity, so an op never returns a handle that someone else holds. Takes over `handles`. */
export function withOwnIdentities(handles: EagerTensorHandle[]): EagerTensorHandle[] {
  return handles.map((handle) => {
    // Asking for the buffer moves a constant to the device, where `memory()` counts it.
    if (handle.refCount === 1 && (handle.payload ?? handle.buffer)) return handle;
    const alias = handle.alias();
    handle.unref();
    return alias;
  });
}

interface OpInfo {
  readonly hash: number;
  /** An op that holds functions or tensors is not kept, as that would keep them alive. */
  readonly isCached: boolean;
}

/** The ops that a context has run, ready to run again. */
export class OpCache {
  readonly #prepared = new BoundedCache<PreparedOp>(OPS_PER_CONTEXT);
  readonly #infos = new Map<OpDef, OpInfo>();

  constructor(private readonly runtime: Runtime) {}

  /** Borrows the inputs; the outputs are the caller's. */
  run(def: OpDef, attrs: Attrs, inputs: readonly EagerTensorHandle[]): EagerTensorHandle[] {
    return this.find(def, attrs, inputs)?.run(inputs) ?? runBlocking(this.steps(def, attrs, inputs));
  }

  /** As `run`, for any driver. */
  *steps(def: OpDef, attrs: Attrs, inputs: readonly EagerTensorHandle[]): Steps<EagerTensorHandle[]> {
    const kept = this.find(def, attrs, inputs);
    const prepared = kept ?? this.#prepare(def, attrs, inputs, attrs);
    try {
      return yield* prepared.steps(inputs);
    } finally {
      if (prepared !== kept) prepared.dispose();
    }
  }

  /** The op as prepared for inputs of these types, unless it is one that is never kept. */
  find(def: OpDef, attrs: Attrs, inputs: readonly EagerTensorHandle[]): PreparedOp | undefined {
    const info = this.#infos.get(def) ?? this.#describe(def);
    if (!info.isCached) return undefined;
    let hash = attrs === NO_ATTRS ? info.hash : mix(info.hash, hashValue(attrs));
    for (let i = 0; i < inputs.length; i++) hash = mix(hash, inputs[i].type.hash);
    let prepared = this.#prepared.get(hash);
    if (prepared === undefined || !prepared.fits(def, attrs, inputs)) {
      prepared = this.#prepare(def, attrs, inputs, attrs === NO_ATTRS ? attrs : snapshot(attrs));
      this.#prepared.set(hash, prepared);
    }
    return prepared;
  }

  clear(): void {
    this.#prepared.clear();
  }

  #prepare(def: OpDef, attrs: Attrs, inputs: readonly EagerTensorHandle[], key: Attrs): PreparedOp {
    const op = bind(def, inputs, attrs, (name) => this.runtime.context.findFunction(name));
    const types = inputs.map((input) => input.type);
    return new PreparedOp(this.runtime, op, key, types);
  }

  #describe(def: OpDef): OpInfo {
    const isCached = Object.values(def.attrs).every((spec) => !/func|tensor/.test(spec.kind));
    const info = { hash: hashValue(def.name), isCached };
    this.#infos.set(def, info);
    return info;
  }
}

/** A copy of attributes that stays as it is when the caller changes one of its lists. */
function snapshot(attrs: Attrs): Attrs {
  // The deepest that is valid is a list of shapes.
  const copy = (value: unknown, depth = 2): unknown =>
    Array.isArray(value) && depth > 0 ? value.map((each) => copy(each, depth - 1)) : value;
  return Object.fromEntries(Object.entries(attrs).map(([name, value]) => [name, copy(value)])) as Attrs;
}
