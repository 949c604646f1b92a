import type { DType } from '@haft/core';
import { invalidArgument, isComplex, isFloat, isHalf, isInteger, realDType } from '@haft/core/internal';
import type { Tensor } from '@haft/tensor';
import { checkOptions, describe } from '@haft/tensor/internal';
import { exchangeFused } from './buckets.js';
import { type Operand, readOperand, toTensors, typeOfOperand } from './operands.js';
import type { Plan, Rounds } from './rounds.js';
import { shardOf } from './shard.js';
import { gatherBytes, REDUCE_OPS, type ReduceOp } from './transport.js';

/** The options of `World.allReduce`. */
export interface AllReduceOptions {
  /** The default is `'sum'`. */
  readonly op?: ReduceOp;
}

/** The options of `World.broadcast`. */
export interface BroadcastOptions {
  /** The rank whose values all get. The default is 0. */
  readonly root?: number;
}

type Tensors = Tensor | readonly Tensor[];

function accumulatorFor(dtype: DType, op: ReduceOp): DType {
  if (isHalf(dtype)) return 'float32';
  if (isInteger(dtype)) return op === 'mean' && dtype !== 'uint64' ? 'int64' : dtype;
  if (isFloat(dtype) || (isComplex(dtype) && (op === 'sum' || op === 'mean'))) return dtype;
  throw invalidArgument(`allReduce: there is no ${op} of ${dtype} tensors. Cast them to real numbers.`);
}

function readAll(name: string, x: Tensors, travelsAs?: (dtype: DType) => DType): Promise<Operand[]> {
  return Promise.all((Array.isArray(x) ? x : [x]).map((each) => readOperand(name, each, travelsAs)));
}

function termsOf(call: string, operands: readonly Operand[]): string[] {
  return [`${call} on ${operands.length} tensor${operands.length === 1 ? '' : 's'}`, ...operands.map(typeOfOperand)];
}

/**
 * The processes of one job. Every rank must make the same collective calls in the same order, with the same dtypes and
 * shapes; otherwise the call rejects on all of them. A call takes its tensors' values as they are when it is made, and
 * gives new tensors in the same contexts.
 */
export class World {
  /** Which process this is, from 0. */
  readonly rank: number;
  readonly size: number;
  readonly #rounds: Rounds;

  /** @internal */
  constructor(rounds: Rounds) {
    this.rank = rounds.transport.rank();
    this.size = rounds.transport.size();
    this.#rounds = rounds;
  }

  /** Combines the ranks' tensors, element by element. Those of a list travel together, in fused buckets. */
  allReduce<D extends DType>(x: Tensor<D>, options?: AllReduceOptions): Promise<Tensor<D>>;
  allReduce(x: readonly Tensor[], options?: AllReduceOptions): Promise<Tensor[]>;
  allReduce(x: Tensors, options: AllReduceOptions = {}): Promise<Tensors> {
    return this.#collect('allReduce', x, async () => {
      checkOptions('allReduce', options, ['op']);
      const { op = 'sum' } = options;
      if (!REDUCE_OPS.includes(op)) {
        throw invalidArgument(`allReduce: op must be one of ${REDUCE_OPS.join(', ')}, not ${describe(op)}.`);
      }
      const operands = await readAll('allReduce', x, (dtype) => accumulatorFor(dtype, op));
      return {
        terms: termsOf(`allReduce (${op})`, operands),
        async run(transport): Promise<Operand[]> {
          await exchangeFused(operands, (bytes, dtype) => transport.allReduce(bytes, realDType(dtype), op));
          return operands;
        },
      };
    });
  }

  /** Gives every rank the values of the root. The others pass tensors of the same dtypes and shapes. */
  broadcast<D extends DType>(x: Tensor<D>, options?: BroadcastOptions): Promise<Tensor<D>>;
  broadcast(x: readonly Tensor[], options?: BroadcastOptions): Promise<Tensor[]>;
  broadcast(x: Tensors, options: BroadcastOptions = {}): Promise<Tensors> {
    return this.#collect('broadcast', x, async () => {
      checkOptions('broadcast', options, ['root']);
      const { root = 0 } = options;
      if (!Number.isInteger(root) || root < 0 || root >= this.size) {
        throw invalidArgument(`broadcast: root must be a rank from 0 to ${this.size - 1}, not ${describe(root)}.`);
      }
      const operands = await readAll('broadcast', x);
      return {
        terms: termsOf(`broadcast (from rank ${root})`, operands),
        async run(transport): Promise<Operand[]> {
          await exchangeFused(operands, (bytes) => transport.broadcast(bytes, root));
          return operands;
        },
      };
    });
  }

  /** Joins the ranks' tensors along the first axis, in the order of the ranks. Scalars become a vector. */
  allGather<D extends DType>(x: Tensor<D>): Promise<Tensor<D>>;
  allGather(x: Tensor): Promise<Tensors> {
    return this.#collect('allGather', x, async () => {
      const operand = await readOperand('allGather', x);
      const [rows = 1, ...rest] = operand.shape;
      const shape = [rows * this.size, ...rest];
      return {
        terms: ['allGather', typeOfOperand(operand)],
        run: async (transport) => [{ ...operand, shape, bytes: await gatherBytes(transport, operand.bytes) }],
      };
    });
  }

  /** Resolves once every rank has called it. */
  barrier(): Promise<void> {
    return this.#rounds.run('barrier', async () => ({ terms: ['barrier'], run: async () => {} }));
  }

  /**
   * This rank's part of a `Dataset`, or of the rows of a tree of tensors such as `{ x, y }`: every `size`th example,
   * from `rank` on. What would make the parts unequal is dropped.
   */
  shard<T extends object>(data: T): T {
    return shardOf(data, this.size, this.rank);
  }

  async #collect(name: string, x: Tensors, prepare: () => Promise<Plan<Operand[]>>): Promise<Tensors> {
    const results = toTensors(await this.#rounds.run(name, prepare));
    return Array.isArray(x) ? results : results[0];
  }
}
