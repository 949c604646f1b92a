// One call of `fit`: its epochs, and how it stops and resumes.

import { StatusError } from '@haft/core';
import { failedPrecondition, invalidArgument, yieldIfOverdue } from '@haft/core/internal';
import { toPath } from '@haft/formats/internal';
import type { Tensor } from '@haft/tensor';
import { disposeTensors, type RandomState, randomState, setRandomState } from '@haft/tensor/internal';
import type { Optimizer } from '../optimizers/optimizer.js';
import { type AnyBatch, checkBatch, rowCount } from './batches.js';
import { type EpochPosition, type Parts, type Position, RunFile } from './checkpoint.js';
import { EarlyStopping } from './early-stopping.js';
import { type AnyModel, contextOf, Evaluation, noBatches } from './evaluation.js';
import type { AnyFitOptions, EpochResult, Sources } from './fit-options.js';
import type { Interrupts } from './interrupts.js';
import { emptySums, Measurer, type Sums } from './measures.js';
import {
  averageNumbers,
  averageSums,
  isParallel,
  isSameOnAll,
  type ParallelOptimizer,
  withOwnSeed,
} from './parallel.js';
import { Reporter } from './reporter.js';
import { TrainStep } from './train-step.js';

/** A step whose loss has not been read yet. */
interface Pending {
  readonly values: readonly Tensor[];
  readonly examples: number;
  readonly batch: number;
}

export class Run implements Disposable {
  readonly #optimizer: Optimizer;
  readonly #parallel: ParallelOptimizer | undefined;
  readonly #isChief: boolean;
  readonly #checkpoint: RunFile | undefined;
  readonly #measurer: Measurer;
  readonly #step: TrainStep;
  readonly #evaluation: Evaluation;
  readonly #earlyStopping: EarlyStopping | undefined;
  #reporter = new Reporter({ quiet: true }, 0);
  #history: EpochResult[] = [];
  /** Read one step late, so that an async context has the next step queued meanwhile. */
  #pending: Pending | undefined;

  constructor(
    private readonly model: AnyModel,
    private readonly sources: Sources,
    private readonly options: AnyFitOptions,
    private readonly interrupts: Interrupts | undefined,
  ) {
    const { optimizer, checkpoint, earlyStopping } = options;
    this.#parallel = isParallel(optimizer) ? optimizer : undefined;
    this.#optimizer = isParallel(optimizer) ? optimizer.optimizer : optimizer;
    this.#isChief = (this.#parallel?.rank ?? 0) === 0;
    this.#measurer = new Measurer('fit', options);
    const shape = { measures: this.#measurer.names, batchesPerEpoch: this.#batchesPerEpoch ?? null };
    this.#checkpoint =
      checkpoint === undefined ? undefined : new RunFile(toPath(checkpoint, 'fit'), shape, this.#optimizer);
    this.#step = new TrainStep(model, this.#measurer, this.#optimizer, this.#parallel);
    this.#evaluation = new Evaluation('fit: validation', model, this.#measurer);
    this.#earlyStopping =
      earlyStopping === undefined
        ? undefined
        : new EarlyStopping(earlyStopping, this.#measurer.names, model.namedVariables());
  }

  async train(): Promise<EpochResult[]> {
    this.model.eval();
    let resumed = await this.#start();
    const stopsEarly = (): boolean => this.#earlyStopping?.stops(this.#history) === true;
    while (this.#history.length < (this.options.epochs ?? 1) && !stopsEarly()) {
      if (await this.#agreesToStop()) await this.#stop(resumed?.epoch, resumed?.random);
      await this.#runEpoch(resumed);
      resumed = undefined;
    }
    const best = this.#earlyStopping?.bestEpoch(this.#history);
    if (stopsEarly()) this.#reporter.progress?.say(`stopped early: no epoch was better than epoch ${best}`);
    if (this.#earlyStopping?.restore(this.#history))
      this.#reporter.progress?.say(`restored the weights of epoch ${best}`);
    return this.#history;
  }

  [Symbol.dispose](): void {
    disposeTensors(this.#pending?.values);
    for (const part of [this.#step, this.#evaluation, this.#earlyStopping, this.#reporter]) part?.[Symbol.dispose]();
  }

  get #batchesPerEpoch(): number | undefined {
    const count = Math.min(this.sources.training.size ?? Infinity, this.options.stepsPerEpoch ?? Infinity);
    return Number.isFinite(count) ? count : undefined;
  }

  get #parts(): Parts {
    const best = this.#earlyStopping?.best ?? new Map();
    return { weights: this.model.namedVariables(), optimizer: this.#optimizer.namedVariables(this.model), best };
  }

  #stepsAfter(batches: number): number {
    return (this.#history.at(-1)?.steps ?? 0) + batches;
  }

  async #start(): Promise<Position | undefined> {
    // A file that cannot be written is better found now than after an epoch.
    if (this.#isChief) await this.#checkpoint?.prepare();
    const saved = this.options.resume === false ? undefined : await this.#load();
    const resumed = saved === undefined || this.#isChief ? saved : withOwnSeed(saved);
    this.#history = resumed?.history ?? [];
    const steps = this.#stepsAfter(resumed?.epoch?.batches ?? 0);
    if (this.#isChief) this.#reporter = new Reporter(this.options, steps);
    if (resumed === undefined) {
      await this.#shareWeights();
    } else {
      setRandomState(resumed.random);
      const done = `${steps} steps, with ${this.#history.length} of ${this.options.epochs ?? 1} epochs done`;
      this.#reporter.progress?.say(`resuming from ${this.#checkpoint?.path} after ${done}`);
    }
    await this.#reporter.flush();
    return resumed;
  }

  async #load(): Promise<Position | undefined> {
    const [checkpoint, parallel, context] = [this.#checkpoint, this.#parallel, contextOf(this.model)];
    if (checkpoint === undefined || parallel === undefined) return checkpoint?.load(this.#parts);
    // Rank 0 may still be writing the file for an earlier call of `fit`.
    await averageNumbers(parallel, [0], context);
    const saved = await checkpoint.load(this.#parts);
    const steps = (saved?.history.at(-1)?.steps ?? 0) + (saved?.epoch?.batches ?? 0);
    if (await isSameOnAll(parallel, steps, context)) return saved;
    throw failedPrecondition(
      `fit: the ranks see different checkpoints: rank ${parallel.rank} finds ${steps} steps in ${checkpoint.path}. ` +
        "Put it in a folder that all machines share, or copy rank 0's to each.",
    );
  }

  async #shareWeights(): Promise<void> {
    const variables = [...this.model.namedVariables().values()];
    const values = (await this.#parallel?.broadcast(variables)) ?? [];
    for (const [index, value] of values.entries()) variables[index].assign(value);
    disposeTensors(values);
  }

  async #runEpoch(resumed: Position | undefined): Promise<void> {
    const index = this.#history.length;
    const position = resumed?.epoch ?? { batches: 0, sums: emptySums(), randomAtStart: randomState() };
    this.#reporter.progress?.startEpoch(index + 1, position.batches);
    await this.#trainPass(position, resumed?.random);
    if (position.sums.examples === 0) throw noBatches('fit');
    // Running statistics drift apart between replicas, and rank 0's are the ones that are saved.
    await this.#shareWeights();

    const { validation: source } = this.sources;
    const random = randomState();
    // Replicas have no exchange during validation in which to agree, so they stop after it.
    const stops = (): boolean => this.#parallel === undefined && this.#wantsToStop();
    const validated = source && (await this.#evaluation.run(source, 0, stops));
    if (source !== undefined && validated === undefined) await this.#stop(position, random);

    const train = this.#measurer.results(await this.#overReplicas(position.sums));
    const validation = validated && { validation: this.#measurer.results(await this.#overReplicas(validated)) };
    const result = { epoch: index + 1, steps: this.#stepsAfter(position.batches), train, ...validation };
    this.#history.push(result);
    this.#earlyStopping?.observe(this.#history);
    await this.#reporter.epoch(this.#history, this.#optimizer.learningRate);
    await this.options.onEpochEnd?.(result);
    await this.#save(undefined);
  }

  /** Goes through the batches that were trained on before without using them, and then sets the stream to `random`. */
  async #trainPass(position: EpochPosition, random: RandomState | undefined): Promise<void> {
    const { training } = this.sources;
    const skipped = position.batches;
    if (skipped > 0) setRandomState(position.randomAtStart);
    let seen = 0;
    for await (const batch of training.pass(this.#history.length)) {
      try {
        if (++seen > skipped) await this.#trainOn(checkBatch('fit', batch), position);
        else if (seen === skipped && random !== undefined) setRandomState(random);
      } finally {
        if (training.givesAway) disposeTensors(batch);
      }
      await yieldIfOverdue();
      if (await this.#agreesToStop()) await this.#stop(position, seen < skipped ? random : undefined);
      if (seen >= Math.max(this.options.stepsPerEpoch ?? Infinity, skipped)) break;
    }
    if (seen < skipped) {
      throw failedPrecondition(
        `fit: ${this.#checkpoint?.path} is from batch ${skipped} of an epoch, but the data has ${seen}.`,
      );
    }
    await this.#settle(position);
  }

  async #trainOn({ x, y }: AnyBatch, position: EpochPosition): Promise<void> {
    const examples = rowCount('fit', [x, y]);
    if (examples === 0) throw invalidArgument(`fit: batch ${position.batches + 1} has no examples.`);
    const values = await this.#step.run({ x, y });
    await this.#settle(position, { values, examples, batch: ++position.batches });
    if (this.#stepsAfter(position.batches) % (this.options.checkpointEvery ?? Infinity) === 0)
      await this.#save(position);
  }

  /** Reads the pending step's loss and metrics, and makes `next` the pending one. */
  async #settle(position: EpochPosition, next?: Pending): Promise<void> {
    const pending = this.#pending;
    this.#pending = next;
    if (pending === undefined) return;
    const loss = await this.#measurer.add(position.sums, pending.values, pending.examples);
    if (!Number.isFinite(loss)) {
      throw invalidArgument(
        `fit: the loss is ${loss} at batch ${pending.batch} of epoch ${this.#history.length + 1}. ` +
          'Look for NaN in the data, scale the inputs, or lower the learning rate.',
      );
    }
    await this.#reporter.step(this.#stepsAfter(pending.batch), loss);
    this.#reporter.progress?.update(pending.batch, this.#batchesPerEpoch, () => this.#measurer.results(position.sums));
  }

  #overReplicas(sums: Sums): Promise<Sums> | Sums {
    return this.#parallel === undefined ? sums : averageSums(this.#parallel, sums, contextOf(this.model));
  }

  #wantsToStop(): boolean {
    return this.options.signal?.aborted === true || this.interrupts?.signal !== undefined;
  }

  /** If one replica stopped alone, the others would wait for it for ever. */
  async #agreesToStop(): Promise<boolean> {
    const canStop = this.options.signal !== undefined || this.interrupts !== undefined;
    if (this.#parallel === undefined || !canStop) return this.#wantsToStop();
    const [share] = await averageNumbers(this.#parallel, [Number(this.#wantsToStop())], contextOf(this.model));
    return share > 0;
  }

  async #save(position: EpochPosition | undefined, random?: RandomState): Promise<void> {
    if (position !== undefined) await this.#settle(position);
    await this.#reporter.flush();
    if (this.#checkpoint === undefined) return;
    const epoch = position && { ...position, sums: await this.#overReplicas(position.sums) };
    if (!this.#isChief) return;
    await this.#checkpoint.save(this.#parts, { history: this.#history, random: random ?? randomState(), epoch });
  }

  async #stop(position: EpochPosition | undefined, random?: RandomState): Promise<never> {
    await this.#save(position, random);
    const saved = this.#checkpoint === undefined ? '' : `, and saved in ${this.#checkpoint.path} to resume from`;
    const message = `stopped after ${this.#stepsAfter(position?.batches ?? 0)} steps${saved}`;
    if (this.interrupts?.signal !== undefined) this.#reporter.progress?.say(message);
    throw new StatusError('CANCELLED', `fit: ${message}.`, { cause: this.options.signal?.reason });
  }
}
