import { EagerContext } from '@haft/backend-eager';
import { TfrtContext } from '@haft/backend-tfrt';
import { cancelledBy } from '@haft/backend-tfrt/internal';
import { StatusError } from '@haft/core';
import { invalidArgument, nextTurn } from '@haft/core/internal';
import type { Context } from '../execution/contexts.js';
import { requireTensor } from '../execution/operands.js';
import { keep, scope } from '../execution/scope.js';
import { checkSignal } from '../execution/signals.js';
import { requireOptions } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import { batchKey, disposeAll, join, mapValues, rowsOf, separate, type Tensors } from './batch.js';

/** The options of `Batcher`. */
export interface BatcherOptions {
  /** The most rows that are joined. A larger request runs alone. The default is 32. */
  readonly maxBatchSize?: number;
  /** The most requests that may wait. One more is refused with RESOURCE_EXHAUSTED. The default is 256. */
  readonly maxWaiting?: number;
}

/** Computes each row of its outputs from the same row of its inputs, and has no other effect. */
export type BatchFunction = (
  inputs: Record<string, Tensor>,
  signal: AbortSignal,
) => Record<string, Tensor> | Promise<Record<string, Tensor>>;

interface Request {
  /** The batcher's own, in an async context. */
  readonly inputs: Tensors;
  /** Undefined for inputs that have no first axis in common. */
  readonly rows: number | undefined;
  readonly key: string;
  isAbandoned: boolean;
  /** Set while it is in a running batch. */
  onAbandon?: () => void;
  /** Takes over the outputs. */
  resolve(outputs: Tensors): void;
  reject(error: unknown): void;
}

/** The function is given tensors of an async context, so that the ops in it do not block. */
const asyncContexts = new WeakMap<Context, Context>();

function toAsync(x: Tensor): Tensor {
  const context = x.context as Context;
  if (!EagerContext.classof(context)) return x.to(context);
  if (!asyncContexts.has(context)) asyncContexts.set(context, new TfrtContext(context));
  return x.to(asyncContexts.get(context) as Context);
}

function positive(value: number, option: string): number {
  if (Number.isSafeInteger(value) && value > 0) return value;
  throw invalidArgument(`Batcher: ${option} must be a positive whole number, not ${describe(value)}.`);
}

/**
 * Joins requests along their first axis, so that a model answers many in one run. One batch runs at a time, and those
 * that arrive meanwhile make the next, so no request waits for a batch to fill. If a batch fails, or its outputs do not
 * have a row for each input row, it is run again in halves, and so each request gets its own answer or its own error.
 */
export class Batcher {
  readonly #compute: BatchFunction;
  readonly #maxBatchSize: number;
  readonly #maxWaiting: number;
  readonly #waiting = new Set<Request>();
  #isWorking = false;

  constructor(compute: BatchFunction, options: BatcherOptions = {}) {
    requireOptions(options, 'Batcher');
    const { maxBatchSize = 32, maxWaiting = 256 } = options;
    if (typeof compute !== 'function') throw invalidArgument(`Batcher: expected a function, not ${describe(compute)}.`);
    this.#compute = compute;
    this.#maxBatchSize = positive(maxBatchSize, 'maxBatchSize');
    this.#maxWaiting = positive(maxWaiting, 'maxWaiting');
  }

  /** Whether another request would be refused. */
  get isFull(): boolean {
    return this.#waiting.size >= this.#maxWaiting;
  }

  /** Aborting `signal` rejects at once with CANCELLED. A batch is cancelled once all its requests are. */
  async run(
    inputs: Record<string, Tensor>,
    options?: { readonly signal?: AbortSignal },
  ): Promise<Record<string, Tensor>> {
    const signal = options?.signal;
    checkSignal(signal, 'run');
    if (typeof inputs !== 'object' || inputs === null || Array.isArray(inputs) || inputs instanceof Tensor) {
      throw invalidArgument(`run: the inputs must be tensors by name, such as { x }, not ${describe(inputs)}.`);
    }
    const [first] = Object.values(inputs).map((x) => requireTensor(x, 'run'));
    if (this.isFull)
      throw new StatusError('RESOURCE_EXHAUSTED', `run: ${this.#maxWaiting} requests are waiting already.`);
    const context = first?.context;
    const outputs = await this.#enqueue(inputs, signal);
    try {
      return mapValues(outputs, (y) => y.to(context?.deviceName === y.device ? context : (y.context as Context)));
    } finally {
      disposeAll(outputs);
    }
  }

  async #enqueue(given: Tensors, signal: AbortSignal | undefined): Promise<Tensors> {
    const [rows, key] = [rowsOf(given), batchKey(given)];
    const inputs = mapValues(
      scope(() => mapValues(given, toAsync)),
      keep,
    );
    let request: Request;
    const outcome = new Promise<Tensors>((resolve, reject) => {
      request = { inputs, rows, key, isAbandoned: false, resolve, reject };
      this.#waiting.add(request);
    });
    const abandon = (): void => {
      request.isAbandoned = true;
      request.reject(cancelledBy(signal as AbortSignal, 'run'));
      if (this.#waiting.delete(request)) disposeAll(inputs);
      else request.onAbandon?.();
    };
    signal?.addEventListener('abort', abandon);
    if (!this.#isWorking) void this.#work();
    try {
      return await outcome;
    } finally {
      signal?.removeEventListener('abort', abandon);
    }
  }

  async #work(): Promise<void> {
    this.#isWorking = true;
    while (this.#waiting.size > 0) {
      // Requests that are already on their way in can then join.
      await nextTurn();
      const batch = this.#takeBatch();
      await this.#answer(batch);
      for (const { inputs } of batch) disposeAll(inputs);
    }
    this.#isWorking = false;
  }

  /** The oldest request, and the later ones that fit with it. */
  #takeBatch(): Request[] {
    const batch: Request[] = [];
    let room = this.#maxBatchSize;
    for (const request of this.#waiting) {
      const rows = request.rows ?? Infinity;
      if (batch.length > 0 && (request.key !== batch[0].key || rows > room)) continue;
      batch.push(request);
      this.#waiting.delete(request);
      room -= rows;
      if (room <= 0) break;
    }
    return batch;
  }

  /** It never rejects. */
  async #answer(requests: readonly Request[]): Promise<void> {
    const batch = requests.filter((request) => !request.isAbandoned);
    if (batch.length === 0) return;
    const controller = new AbortController();
    for (const request of batch) {
      request.onAbandon = () => {
        if (batch.every(({ isAbandoned }) => isAbandoned)) controller.abort();
      };
    }
    try {
      await scope(async () => {
        const answers = await this.#computeFor(batch, controller.signal);
        for (const [index, request] of batch.entries()) {
          if (!request.isAbandoned) request.resolve(mapValues(answers[index], keep));
        }
      });
    } catch (error) {
      if (batch.length === 1) return batch[0].reject(error);
      const half = Math.ceil(batch.length / 2);
      await this.#answer(batch.slice(0, half));
      await this.#answer(batch.slice(half));
    }
  }

  async #computeFor(batch: readonly Request[], signal: AbortSignal): Promise<Tensors[]> {
    const joined = batch.length === 1 ? batch[0].inputs : await join(batch.map(({ inputs }) => inputs));
    const outputs = mapValues(await this.#compute(joined, signal), (y) => toAsync(requireTensor(y, 'Batcher')));
    for (const y of Object.values(outputs)) await y.ready();
    if (batch.length === 1) return [outputs];
    if (rowsOf(outputs) !== rowsOf(joined)) throw invalidArgument('Batcher: the outputs cannot be split by row.');
    const counts = batch.map(({ rows }) => rows as number);
    return separate(outputs, counts);
  }
}
