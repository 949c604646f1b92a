import { type AbstractContext, executeOp } from '../context.js';
import { isDifferentiable } from '../dtype.js';
import { unrefAll } from '../ref-counted.js';
import { failedPrecondition } from '../status.js';
import type { AbstractTensorHandle as Handle } from '../tensor-handle.js';
import type { GradientFunction } from './gradients.js';

interface Entry {
  /** Known by identity only. The gradient function holds those that it reads. */
  readonly inputs: readonly Handle[];
  readonly outputs: readonly Handle[];
  readonly gradient: GradientFunction;
}

/** The context in which to compute a gradient that belongs beside `handle`. */
export type ContextChooser = (handle: Handle) => AbstractContext;

/** The gradients that have reached each handle so far. It owns them. */
class Accumulator {
  readonly #terms = new Map<Handle, Handle[]>();

  constructor(private readonly contextFor: ContextChooser) {}

  add(handle: Handle, term: Handle): void {
    const terms = this.#terms.get(handle);
    if (terms === undefined) this.#terms.set(handle, [term]);
    else terms.push(term);
  }

  /** Lends the total. */
  total(handle: Handle): Handle | null {
    const terms = this.#terms.get(handle);
    if (terms === undefined) return null;
    if (terms.length === 1) return terms[0];
    const [sum] = executeOp(this.contextFor(terms[0]), 'AddN', terms);
    this.#terms.set(handle, [sum]);
    unrefAll(terms);
    return sum;
  }

  drop(handle: Handle): void {
    unrefAll(this.#terms.get(handle) ?? []);
    this.#terms.delete(handle);
  }

  release(): void {
    for (const terms of this.#terms.values()) unrefAll(terms);
    this.#terms.clear();
  }
}

/** Records ops that depend on watched handles, and runs their gradients backwards. Handles are known by identity. */
export class Tape {
  readonly #watched = new Set<Handle>();
  readonly #recorded = new Set<Handle>();
  #entries: Entry[] = [];
  #isSpent = false;

  /** A persistent tape answers until it is released. Any other is emptied by its first answer. */
  constructor(readonly isPersistent: boolean = false) {}

  watch(handle: Handle): void {
    if (isDifferentiable(handle.dtype)) this.#watched.add(handle);
  }

  /** Whether a gradient can flow from `handle` to something watched. */
  tracks(handle: Handle): boolean {
    return this.#recorded.has(handle) || this.#watched.has(handle);
  }

  /** Takes over `gradient`, and keeps the op if it depends on something watched. */
  recordOperation(inputs: readonly Handle[], outputs: readonly Handle[], gradient: GradientFunction): void {
    const differentiable = outputs.filter((output) => isDifferentiable(output.dtype));
    if (this.#isSpent || differentiable.length === 0 || !inputs.some((input) => this.tracks(input))) {
      gradient.release();
      return;
    }
    for (const output of differentiable) this.#recorded.add(output);
    this.#entries.push({ inputs, outputs: outputs.map((output) => output.ref()), gradient });
  }

  /** Says that `handle` will be neither used nor asked about again, and forgets the ops that only led to it. */
  deleteTrace(handle: Handle): void {
    if (this.#watched.has(handle) || !this.#recorded.delete(handle)) return;
    const used = new Set<Handle>();
    const kept: Entry[] = [];
    for (const entry of this.#entries.toReversed()) {
      if (entry.outputs.some((output) => this.#recorded.has(output) || used.has(output))) {
        kept.push(entry);
        for (const input of entry.inputs) used.add(input);
      } else {
        releaseEntry(entry);
      }
    }
    this.#entries = kept.reverse();
  }

  /**
   * The gradient of the sum of `targets`, each weighted by its seed, by each of `sources`. A missing seed is ones and
   * a null one is zero. A source that no target depends on gets null. The results are the caller's.
   */
  computeGradient(
    context: AbstractContext | ContextChooser,
    targets: readonly Handle[],
    sources: readonly Handle[],
    seeds: readonly (Handle | null | undefined)[] = [],
  ): (Handle | null)[] {
    if (this.#isSpent) {
      throw failedPrecondition(
        'This tape was already used or released. Only a persistent tape answers more than once.',
      );
    }
    const contextFor = typeof context === 'function' ? context : (): AbstractContext => context;
    const gradients = new Accumulator(contextFor);
    const wanted = new Set(sources.filter((source) => this.tracks(source) || targets.includes(source)));
    try {
      const relevant = this.#downstreamOf(wanted);
      for (const [index, target] of targets.entries()) {
        const seed = seeds[index];
        if (seed === null || !relevant.has(target) || !isDifferentiable(target.dtype)) continue;
        gradients.add(target, seed?.ref() ?? executeOp(contextFor(target), 'OnesLike', [target])[0]);
      }
      for (const entry of this.#entries.toReversed()) {
        backpropagate(entry, gradients, relevant, contextFor);
        for (const output of entry.outputs) {
          if (!wanted.has(output)) gradients.drop(output);
        }
      }
      return sources.map((source) => gradients.total(source)).map((total) => total?.ref() ?? null);
    } finally {
      gradients.release();
      if (!this.isPersistent) this.release();
    }
  }

  release(): void {
    this.#isSpent = true;
    this.#entries.splice(0).forEach(releaseEntry);
    this.#recorded.clear();
    this.#watched.clear();
  }

  #downstreamOf(sources: ReadonlySet<Handle>): Set<Handle> {
    const reached = new Set(sources);
    for (const { inputs, outputs } of this.#entries) {
      if (!inputs.some((input) => reached.has(input))) continue;
      for (const output of outputs) {
        if (isDifferentiable(output.dtype)) reached.add(output);
      }
    }
    return reached;
  }
}

function backpropagate(
  { inputs, outputs, gradient }: Entry,
  gradients: Accumulator,
  relevant: ReadonlySet<Handle>,
  contextFor: ContextChooser,
): void {
  const needed = inputs.map((input) => relevant.has(input));
  if (!needed.includes(true)) return;
  const upstream = outputs.map((output) => gradients.total(output));
  const arrived = upstream.find((each) => each !== null);
  if (arrived === undefined) return;
  for (const [index, term] of gradient.compute(contextFor(arrived), upstream, needed).entries()) {
    if (term === null) continue;
    if (needed[index]) gradients.add(inputs[index], term);
    else term.unref();
  }
}

function releaseEntry({ outputs, gradient }: Entry): void {
  gradient.release();
  unrefAll(outputs);
}
