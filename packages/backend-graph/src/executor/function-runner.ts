import { type HostTensor, StatusError } from '@haft/core';
import { formatType, unrefAll } from '@haft/core/internal';
import { markBlamed, type Steps } from '@haft/ops/internal';
import type { RecordedFunction } from '../recorded-function.js';
import { type FlatFunction, flatten } from './flatten.js';
import { isHostOp, runHostOp } from './host-op.js';
import { findLayers, isSameBody } from './layers.js';
import type { Plan } from './plan.js';
import type { Runtime, RuntimeHandle } from './runtime.js';
import { Segment } from './segment.js';

/** The steps from `start` up to `end`: one host op, or a segment. */
interface Stage {
  readonly start: number;
  readonly end: number;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
  /** The slots that nothing reads after this stage. */
  readonly spent: readonly number[];
  readonly segment: Segment | undefined;
}

/** A segment that has been compiled for this many shapes is likely to meet many more. */
const MANY_SHAPES = 4;

type Frame = (RuntimeHandle | undefined)[];

/** Runs one graph function in one context, as segments with host ops between them. */
export class FunctionRunner {
  readonly #runtime: Runtime;
  readonly #name: string;
  readonly #flat: FlatFunction;
  /** By their first step. A segment is cut in two when it turns out to need one of its own results on the host. */
  readonly #stages = new Map<number, Stage>();
  readonly #searchedForLayers = new WeakSet<Segment>();

  constructor(runtime: Runtime, fn: RecordedFunction) {
    this.#runtime = runtime;
    this.#name = fn.name;
    this.#flat = flatten(fn);
    const isHost = this.#flat.steps.map((step) => isHostOp(step.op));
    let start = 0;
    for (let end = 1; end <= isHost.length; end++) {
      if (end < isHost.length && !isHost[end] && !isHost[start]) continue;
      this.#addStage(start, end);
      start = end;
    }
  }

  /**
   * Borrows the arguments; the results are the caller's, and one handle may be among them several times. `isOutermost`
   * says that the caller is the driver.
   */
  *run(args: readonly RuntimeHandle[], isOutermost: boolean): Steps<RuntimeHandle[]> {
    const { steps, results } = this.#flat;
    const frame: Frame = args.map((arg) => arg.ref());
    try {
      for (let position = 0; position < steps.length; ) {
        const stage = this.#stages.get(position) as Stage;
        const inputs = stage.inputs.map((slot) => this.#valueIn(frame, slot));
        const outputs = stage.segment
          ? yield* this.#runSegment(stage, stage.segment, inputs, isOutermost && stage.end === steps.length)
          : yield* runHostOp(this.#runtime, steps[position].op, inputs);
        if (outputs === undefined) continue;
        for (const [index, slot] of stage.outputs.entries()) frame[slot] = outputs[index];
        for (const slot of stage.spent) {
          frame[slot]?.unref();
          frame[slot] = undefined;
        }
        position = stage.end;
      }
      return results.map((slot) => this.#valueIn(frame, slot).ref());
    } finally {
      unrefAll(frame);
    }
  }

  #valueIn(frame: Frame, slot: number): RuntimeHandle {
    frame[slot] ??= this.#runtime.context.createConstant(this.#flat.constants.get(slot) as HostTensor) as RuntimeHandle;
    return frame[slot];
  }

  /** Returns undefined if the stage had to be cut in two instead. */
  *#runSegment(
    stage: Stage,
    segment: Segment,
    inputs: readonly RuntimeHandle[],
    isLast: boolean,
  ): Steps<RuntimeHandle[] | undefined> {
    if (segment.purePlans >= MANY_SHAPES && this.#cutIntoLayers(stage, segment)) return undefined;
    const plan = yield* segment.planFor(inputs);
    if (typeof plan !== 'number') return yield* plan.steps(inputs, (error) => this.#explain(error, plan), isLast);
    // Another run may have cut it while this one was paused.
    if (this.#stages.get(stage.start) !== stage) return undefined;
    segment.dispose();
    this.#addStage(stage.start, stage.start + plan);
    this.#addStage(stage.start + plan, stage.end);
    return undefined;
  }

  /**
   * Gives the layers of a model one segment between them, so that a new shape compiles one layer instead of all. Each is
   * then a run of its own, which is why a function that writes variables, and must do so all or nothing, is left whole.
   */
  #cutIntoLayers(stage: Stage, segment: Segment): boolean {
    if (this.#searchedForLayers.has(segment)) return false;
    this.#searchedForLayers.add(segment);
    const layers = findLayers(this.#flat, stage.start, stage.end);
    if (layers.length === 0) return false;
    segment.dispose();
    const cuts = [...new Set([stage.start, ...layers, stage.end])];
    let previous: Segment | undefined;
    for (let i = 1; i < cuts.length; i++) {
      this.#addStage(cuts[i - 1], cuts[i], previous);
      previous = this.#stages.get(cuts[i - 1])?.segment;
    }
    return true;
  }

  /** A failed check names its op already. Running out of memory is pinned on the largest result. */
  #explain(error: unknown, plan: Plan): unknown {
    if (!(error instanceof StatusError)) return error;
    const culprit = error.code === 'RESOURCE_EXHAUSTED' ? plan.largest : undefined;
    const message = culprit ? `${culprit.op}: ${error.message}\n  result: ${formatType(culprit.type)}` : error.message;
    return markBlamed(new StatusError(error.code, `${message}\n  in the function ${this.#name}`));
  }

  /** The stage shares the segment `alike`, if that has the same steps. */
  #addStage(start: number, end: number, alike?: Segment): void {
    const { constants, lastUse } = this.#flat;
    const steps = this.#flat.steps.slice(start, end);
    const made = steps.flatMap((step) => step.outputs);
    const read = steps.flatMap((step) => step.inputs);
    const isSpent = (slot: number): boolean => lastUse[slot] < end;
    if (isHostOp(steps[0].op)) {
      const spent = [...read, ...made].filter(isSpent);
      this.#stages.set(start, { start, end, inputs: read, outputs: made, spent, segment: undefined });
      return;
    }
    const internal = new Set(made);
    const inputs = [...new Set(read)].filter((slot) => !internal.has(slot) && !constants.has(slot));
    const outputs = made.filter((slot) => !isSpent(slot));
    const body = { steps, inputs, outputs, constants, prefersValues: false };
    const segment = alike !== undefined && isSameBody(alike.body, body) ? alike : new Segment(this.#runtime, body);
    this.#stages.set(start, { start, end, inputs, outputs, spent: inputs.filter(isSpent), segment });
  }
}
