// Writes a Schedule as the words that native/runtime/decode.cc reads. A list is its length and then its items.

import type { Node, NodeOf } from '@haft/compiler';
import {
  type FoldedConvParams,
  forEachInSteps,
  type Kernel,
  type Location,
  type Matrices,
  type Pausable,
  type PrimitiveKernel,
  type Region,
  type RowsKernel,
  type Schedule,
  type Stage,
  type StageSlot,
} from '@haft/compiler/internal';
import type { DType, TensorType } from '@haft/core';
import { dtypeSize, internalError } from '@haft/core/internal';
import type { Addon } from './addon.js';

export type CpuKernel = Kernel | RowsKernel;
export type CpuSchedule = Schedule<CpuKernel>;

/** In the order of `StageSpec::Kind`. */
const STAGE_KINDS: readonly Stage['kind'][] = ['region', 'rowReduce', 'columnSum', 'rowProduct', 'summedProduct'];

export interface EncodedSchedule {
  readonly words: Float64Array;
  /** By the number that a failed check reports. */
  readonly checks: readonly NodeOf<'check'>['params'][];
}

/** The operands of a stage, and then its result. */
function viewsOf(stage: Exclude<Stage, { kind: 'region' }>, rows: number): Matrices[] {
  if (!('combine' in stage)) return [stage.a, stage.b, stage.result];
  const { kind, x, result, columns } = stage;
  return [
    { slot: x, shape: [rows, columns], offset: 0, strides: [columns, 1] },
    { slot: result, shape: [kind === 'rowReduce' ? rows : columns], offset: 0, strides: [1] },
  ];
}

function convParams({ strides, dilations, padBefore, groups, padsWithZeros }: FoldedConvParams): number[] {
  return [...strides, ...dilations, ...padBefore, groups, padsWithZeros ? 1 : 0];
}

class Encoder {
  readonly words: number[] = [];
  readonly checks: NodeOf<'check'>['params'][] = [];

  constructor(
    private readonly addon: Addon,
    private readonly schedule: CpuSchedule,
  ) {}

  *writeSchedule(): Pausable<void> {
    const { arenaByteLength, inputByteLengths, buffers, results, kernels } = this.schedule;
    this.words.push(arenaByteLength);
    this.#writeNumbers(inputByteLengths);
    this.#writeList(buffers, ({ byteLength, donor }) => {
      if (donor === undefined) this.words.push(byteLength, 0);
      else this.words.push(byteLength, 1, donor);
    });
    this.#writeNumbers(results.map((result) => this.#baseOf(result)));
    this.#writeNumbers(this.schedule.weights);
    this.words.push(kernels.length);
    yield* forEachInSteps(kernels, (kernel) => this.#writeKernel(kernel));
  }

  #writeList<T>(items: readonly T[], writeItem: (item: T, index: number) => void): void {
    this.words.push(items.length);
    items.forEach(writeItem);
  }

  #writeNumbers(numbers: readonly number[]): void {
    this.#writeList(numbers, (number) => this.words.push(number));
  }

  #primitiveCode(name: string): number {
    const code = this.addon.primitives.indexOf(name);
    if (code < 0) throw internalError(`The CPU device has no kernel for ${name}.`);
    return code;
  }

  /** Types that are only stored travel as unsigned integers of their size. */
  #dtypeCode(dtype: DType): number {
    const code = this.addon.dtypes.indexOf(dtype);
    return code >= 0 ? code : this.addon.dtypes.indexOf(`uint${8 * dtypeSize(dtype)}`);
  }

  /** Memories are numbered through the arena, the inputs, the outputs and the constants. */
  #baseOf(location: Location): number {
    const { inputByteLengths, buffers } = this.schedule;
    switch (location.space) {
      case 'arena':
        return 0;
      case 'input':
        return 1 + location.index;
      case 'output':
        return 1 + inputByteLengths.length + location.index;
      case 'constant':
        return 1 + inputByteLengths.length + buffers.length + location.index;
    }
  }

  /** A buffer of a row kernel is a negative number, from -1 down. */
  #writeSlot(slot: StageSlot): void {
    if ('buffer' in slot) {
      this.words.push(-1 - slot.buffer);
      return;
    }
    const { location, byteLength } = slot;
    this.words.push(this.#baseOf(location), location.space === 'arena' ? location.offset : 0, byteLength);
  }

  #writeTensor(slot: StageSlot, { dtype, shape }: TensorType): void {
    this.#writeSlot(slot);
    this.words.push(this.#dtypeCode(dtype));
    this.#writeNumbers(shape);
  }

  #writeRegion({ shape, loads, steps, stores }: Region<StageSlot>): void {
    this.#writeNumbers(shape);
    this.#writeList(loads, ({ slot, dtype, offset, strides }) => {
      this.#writeSlot(slot);
      this.words.push(this.#dtypeCode(dtype), offset);
      this.#writeNumbers(strides);
    });
    this.#writeList(steps, ({ primitive, dtype, operands }) => {
      this.words.push(this.#primitiveCode(primitive), this.#dtypeCode(dtype));
      this.#writeNumbers(operands);
    });
    this.#writeList(stores, ({ slot, register }) => {
      this.#writeSlot(slot);
      this.words.push(register);
    });
  }

  #writeKernel(kernel: CpuKernel): void {
    if (kernel.kind === 'primitive') {
      this.#writePrimitive(kernel);
    } else if (kernel.kind === 'rows') {
      this.words.push(this.#primitiveCode('rows'), kernel.rows);
      this.#writeNumbers(kernel.buffers);
      this.#writeList(kernel.stages, (stage) => this.#writeStage(stage, kernel.rows));
    } else {
      this.words.push(this.#primitiveCode('region'));
      this.#writeRegion(kernel.region);
    }
  }

  #writeStage(stage: Stage, rows: number): void {
    this.words.push(STAGE_KINDS.indexOf(stage.kind));
    if (stage.kind === 'region') {
      this.#writeRegion(stage.region);
      return;
    }
    this.words.push(this.#primitiveCode('combine' in stage ? stage.combine : 'add'));
    this.#writeList(viewsOf(stage, rows), ({ slot, shape, offset, strides }) => {
      this.#writeSlot(slot);
      this.#writeNumbers(shape);
      this.words.push(offset);
      this.#writeNumbers(strides);
    });
  }

  #writePrimitive({ node, operands, result, epilogue }: PrimitiveKernel): void {
    this.words.push(this.#primitiveCode(node.primitive));
    this.#writeNumbers(this.#paramsOf(node));
    this.#writeList(operands, (slot, index) => this.#writeTensor(slot, node.operands[index]));
    this.#writeTensor(result, node);
    this.words.push(epilogue === undefined ? 0 : 1);
    if (epilogue !== undefined) this.#writeRegion(epilogue);
  }

  #paramsOf({ primitive, params }: Node): number[] {
    switch (primitive) {
      case 'view':
      case 'pad':
        return [params.offset, ...params.strides];
      case 'scatter':
      case 'reduce':
      case 'argReduce':
        return [this.#primitiveCode(params.combine)];
      case 'scan':
        return [this.#primitiveCode(params.combine), Number(params.exclusive), Number(params.reverse)];
      case 'argSort':
        return [Number(params.descending), params.needed ?? -1];
      case 'matmul':
        return [Number(params.transposeA), Number(params.transposeB)];
      case 'conv':
      case 'convInputGrad':
      case 'convFilterGrad':
        return convParams(params);
      case 'maxPool':
      case 'maxPoolGrad':
      case 'maxPoolSelect':
      case 'avgPool':
      case 'avgPoolGrad':
        return [...params.window, ...params.strides, ...params.padBefore];
      case 'fft':
        return [Number(params.inverse)];
      case 'qr':
        return [Number(params.full)];
      case 'eigh':
      case 'svd':
        return [Number(params.vectors)];
      case 'check':
        return [this.checks.push(params) - 1];
      default:
        return [];
    }
  }
}

export function* encodeSchedule(addon: Addon, schedule: CpuSchedule): Pausable<EncodedSchedule> {
  const encoder = new Encoder(addon, schedule);
  yield* encoder.writeSchedule();
  return { words: new Float64Array(encoder.words), checks: encoder.checks };
}
