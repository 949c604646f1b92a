// The file from which a run resumes: its variables as tensors, and where it stood as JSON in the metadata.

import { access, constants, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { StatusError } from '@haft/core';
import { failedPrecondition } from '@haft/core/internal';
import { attempt, statIfPresent } from '@haft/formats/internal';
import { isPlainObject, type RandomState } from '@haft/tensor/internal';
import { openFile, type Variables, withPrefix, writeFile } from '../files.js';
import type { Optimizer } from '../optimizers/optimizer.js';
import type { EpochResult } from './fit-options.js';
import type { Sums } from './measures.js';

const POSITION_KEY = 'haft.position';
const REMEDY = 'To start afresh, delete it or pass { resume: false }.';

/** How far an epoch that is not finished has come. */
export interface EpochPosition {
  batches: number;
  sums: Sums;
  /** From here, the data gives the same batches again. */
  readonly randomAtStart: RandomState;
}

export interface Position {
  readonly history: EpochResult[];
  readonly random: RandomState;
  readonly epoch?: EpochPosition;
}

/** What must be the same for a run to go on. */
export interface RunShape {
  readonly measures: readonly string[];
  /** Null where it is not known. */
  readonly batchesPerEpoch: number | null;
}

interface Saved extends Position, RunShape {
  readonly startingRate: number;
}

export interface Parts {
  readonly weights: Variables;
  readonly optimizer: Variables;
  readonly best: Variables;
}

function flatten(parts: Parts): Variables {
  return new Map(Object.entries(parts).flatMap(([part, variables]) => withPrefix(`${part}/`, variables)));
}

// JSON has no NaN and no infinities, which a metric may be.
function encodeNumber(_: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isFinite(value) ? { number: String(value) } : value;
}

function decodeNumber(_: string, value: unknown): unknown {
  return isPlainObject(value) && typeof value.number === 'string' ? Number(value.number) : value;
}

function isRandomState(state: RandomState): boolean {
  const generators = Object.values(state.generators);
  const isInteger = (word: unknown): boolean => typeof word === 'string' && /^-?\d+$/.test(word);
  return generators.every(({ length }) => length === 3) && [state.key, ...generators.flat()].every(isInteger);
}

function isWhole({ history, random, epoch, measures }: Saved): boolean {
  const hasMeasures = (values: EpochResult['train']): boolean =>
    measures.every((name) => typeof values[name] === 'number');
  const isEpoch = ({ epoch: number, steps, train, validation = train }: EpochResult, index: number): boolean =>
    number === index + 1 && Number.isSafeInteger(steps) && hasMeasures(train) && hasMeasures(validation);
  const isUnderWay = ({ batches, sums, randomAtStart }: EpochPosition): boolean =>
    Number.isSafeInteger(batches) && sums.totals.every(Array.isArray) && isRandomState(randomAtStart);
  return history.every(isEpoch) && isRandomState(random) && (epoch === undefined || isUnderWay(epoch));
}

function parsePosition(text: string, path: string): Saved {
  let cause: unknown;
  try {
    const position = JSON.parse(text, decodeNumber);
    if (isWhole(position) && Array.isArray(position.measures)) return position;
  } catch (error) {
    cause = error;
  }
  throw new StatusError('DATA_LOSS', `fit: the ${POSITION_KEY} in ${path} is damaged. ${REMEDY}`, { cause });
}

export class RunFile {
  /** The learning rate that the program asked for, before any callback changed it. */
  #startingRate: number;

  constructor(
    readonly path: string,
    private readonly shape: RunShape,
    private readonly optimizer: Optimizer,
  ) {
    this.#startingRate = optimizer.learningRate;
  }

  prepare(): Promise<void> {
    return attempt(`fit: cannot write ${this.path}`, async () => {
      await mkdir(dirname(this.path), { recursive: true });
      await access(dirname(this.path), constants.W_OK);
    });
  }

  save(parts: Parts, position: Position): Promise<void> {
    const saved: Saved = { ...position, ...this.shape, startingRate: this.#startingRate };
    return writeFile('fit', this.path, 'fit', flatten(parts), { [POSITION_KEY]: JSON.stringify(saved, encodeNumber) });
  }

  /** Gives undefined if there is no file. Changes no variable unless the whole file fits. */
  async load(parts: Parts): Promise<Position | undefined> {
    if ((await statIfPresent(this.path)) === undefined) return undefined;
    return openFile('fit', this.path, ['fit'], async (reader) => {
      const saved = parsePosition(reader.header.metadata[POSITION_KEY], this.path);
      this.#checkShape(saved);
      await reader.assign(flatten(parts), { op: 'fit', isExtra: (key) => !key.startsWith('best/'), remedy: REMEDY });
      // A rate that the program did not ask for last time is a change that its author means.
      const isNewRate = ![saved.startingRate, this.optimizer.learningRate].includes(this.#startingRate);
      if (isNewRate) parts.optimizer.get('learningRate')?.assign(this.#startingRate);
      else this.#startingRate = saved.startingRate;
      return saved;
    });
  }

  #checkShape(saved: Saved): void {
    const { measures, batchesPerEpoch } = this.shape;
    const differs = (then: string, now: unknown): StatusError =>
      failedPrecondition(`fit: ${this.path} is from a run with ${then}, not ${now}. ${REMEDY}`);
    if (String(saved.measures) !== String(measures)) throw differs(`the measures ${saved.measures}`, measures);
    if (saved.epoch === undefined || saved.batchesPerEpoch === batchesPerEpoch) return;
    throw differs(`${saved.batchesPerEpoch ?? 'uncounted'} batches in an epoch`, batchesPerEpoch ?? 'uncounted ones');
  }
}
