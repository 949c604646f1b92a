import type { AbstractTensorHandle, DType, HandleState, PartialShape, Shape } from '@haft/core';
import {
  elementCount,
  failedPrecondition,
  formatType,
  hasValue,
  invalidArgument,
  isFullyKnown,
  MADE_BY,
} from '@haft/core/internal';
import type { Context } from './execution/contexts.js';
import { contextOf, liveHandle } from './execution/dispatch.js';
import { fromHost, toHost, whenComputed } from './execution/host-transfer.js';
import type { ShapeLike, TensorLike } from './execution/operands.js';
import { currentScope } from './execution/scope.js';
import { state } from './execution/state.js';
import * as activation from './functions/activation.js';
import * as indexing from './functions/indexing.js';
import * as logic from './functions/logic.js';
import * as math from './functions/math.js';
import * as placement from './functions/placement.js';
import * as reduce from './functions/reduce.js';
import * as shaping from './functions/shape.js';
import { requireOptions } from './support/checks.js';
import { type BytesOf, fromBytes, toBytes } from './values/bytes.js';
import { print } from './values/print.js';
import { scalarReader, toData, toNested } from './values/to-values.js';
import type { DataOf, Nested, RealOf, ScalarOf } from './values/types.js';

/** What `Tensor.fromBytes` is to make of the bytes. */
export interface FromBytesOptions<D extends DType> {
  readonly dtype: D;
  readonly shape: Shape;
  readonly context?: Context;
}

/** A tensor on its way to another thread. */
export interface TensorMessage<D extends DType = DType> {
  readonly dtype: D;
  readonly shape: Shape;
  readonly bytes: BytesOf<D>;
}

/** A tensor's handle, even once it is disposed. Only the class can reach it, and so sets this. */
export let ownHandleOf: (tensor: Tensor) => AbstractTensorHandle;

/** A tensor's handle, or undefined once it is disposed. */
export function handleOf(tensor: Tensor): AbstractTensorHandle | undefined {
  return tensor.isDisposed ? undefined : ownHandleOf(tensor);
}

/**
 * An immutable array of any rank. Using a tensor never consumes it. Its memory is freed by `dispose`, `using` or
 * `scope`, or failing those, after garbage collection. Each op below is also a function, where it is documented.
 */
export class Tensor<D extends DType = DType> implements Disposable {
  static {
    ownHandleOf = (tensor) => tensor.#handle;
  }

  readonly #handle: AbstractTensorHandle;
  #isDisposed = false;

  /** Takes over the caller's reference to `handle`. To make a tensor from values, call `tensor()`. */
  constructor(handle: AbstractTensorHandle) {
    if (handle?.kind === undefined)
      throw invalidArgument('new Tensor: expected a handle. Make a tensor with tensor().');
    this.#handle = handle;
    if (handle.dtype !== 'resource' || new.target === Tensor) currentScope()?.add(this);
  }

  /** The opposite of `bytes`. The bytes are copied. */
  static fromBytes<D extends DType>(
    bytes: Uint8Array | readonly Uint8Array[],
    options: FromBytesOptions<D>,
  ): Tensor<D> {
    return fromHost(fromBytes(bytes, options?.dtype, options?.shape), 'Tensor.fromBytes', options.context);
  }

  /** The opposite of `toMessage`. */
  static fromMessage<D extends DType>(message: TensorMessage<D>, options?: { readonly context?: Context }): Tensor<D> {
    requireOptions(options, 'Tensor.fromMessage');
    return fromHost(fromBytes(message?.bytes, message?.dtype, message?.shape), 'Tensor.fromMessage', options?.context);
  }

  /** @internal */
  get [MADE_BY](): unknown {
    return Tensor;
  }

  /** Only lent: `ref` it to keep it beyond the tensor. */
  get handle(): AbstractTensorHandle {
    return liveHandle(this, 'handle');
  }

  get dtype(): D {
    return this.#handle.dtype as D;
  }

  /** As `shape`, but under `jit` a free size is null, and so is a shape of unknown rank. */
  get partialShape(): PartialShape {
    return this.#handle.shape;
  }

  get shape(): Shape {
    const shape = this.partialShape;
    if (isFullyKnown(shape)) return shape;
    if (hasValue(this.#handle)) {
      throw failedPrecondition(
        `shape: this ${formatType({ dtype: this.dtype, shape })} tensor has no one size on ${this.device}. Read what ` +
          'is known from x.partialShape, or get the sizes as a tensor from shapeOf(x).',
      );
    }
    throw failedPrecondition(
      `shape: this traced ${formatType({ dtype: this.dtype, shape })} tensor has a size that is not known until the ` +
        'function runs. Read what is known from x.partialShape, or get the sizes as a tensor from shapeOf(x).',
    );
  }

  get rank(): number {
    return (this.partialShape ?? this.shape).length;
  }

  /** The number of elements. */
  get size(): number {
    return elementCount(this.shape);
  }

  /** The full name of the device. For a traced tensor, that of the device on which its function will run. */
  get device(): string {
    return this.context?.deviceName ?? '';
  }

  /** Absent only for a traced tensor whose trace has ended. */
  get context(): Context | undefined {
    return contextOf(this.#handle) ?? state.trace?.context;
  }

  get isDisposed(): boolean {
    return this.#isDisposed;
  }

  /** Frees the memory now. Disposing again does nothing. */
  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    this.#handle.unref();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Only a tensor of an async context is ever pending or failed. */
  get status(): HandleState {
    const handle = liveHandle(this, 'status');
    return hasValue(handle) ? handle.state : 'ready';
  }

  /** Waits until the value has been computed, without copying it. It rejects if that has failed. */
  ready(): Promise<void> {
    return whenComputed(this, 'ready', () => {});
  }

  /** A copy of the elements, flat. It waits for them without blocking. */
  data(): Promise<DataOf<D>> {
    return whenComputed(this, 'data', (handle) => toData(handle.resolve()) as DataOf<D>);
  }

  dataSync(): DataOf<D> {
    return toData(toHost(this, 'dataSync')) as DataOf<D>;
  }

  /** The elements as nested arrays. A scalar gives a bare value. */
  toArray(): Promise<Nested<ScalarOf<D>>> {
    return whenComputed(this, 'toArray', (handle) => toNested(handle.resolve()) as Nested<ScalarOf<D>>);
  }

  /** The only element. */
  item(): ScalarOf<D> {
    const { dtype, partialShape: shape } = this;
    if (isFullyKnown(shape) && elementCount(shape) !== 1) {
      throw invalidArgument(
        `item: the tensor must have one element, but is ${formatType({ dtype, shape })}. Use data().`,
      );
    }
    return scalarReader(toHost(this, 'item'))(0) as ScalarOf<D>;
  }

  /** A copy of the elements as they are stored, little-endian. */
  bytes(): Promise<BytesOf<D>> {
    return whenComputed(this, 'bytes', (handle) => toBytes(handle.resolve()) as BytesOf<D>);
  }

  /** A copy as plain data, for `postMessage`. Its buffer may be transferred. */
  toMessage(): Promise<TensorMessage<D>> {
    const { dtype } = this;
    return whenComputed(this, 'toMessage', (handle) => ({
      dtype,
      shape: [...handle.shape],
      bytes: toBytes(handle.resolve()) as BytesOf<D>,
    }));
  }

  toString(): string {
    return `${this.constructor.name} ${print(this)}`;
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return this.toString();
  }

  /** Stops `if (x > 0)` and `x + 1`, which would silently work on text. */
  [Symbol.toPrimitive](hint: string): string {
    if (hint !== 'number') return this.toString();
    throw invalidArgument(
      'A tensor is not a JavaScript number. Use its methods, such as x.greater(0), or read x.item().',
    );
  }

  to(context: Context): Tensor<D> {
    return placement.to(this, context);
  }

  cast<To extends DType>(dtype: To): Tensor<To> {
    return math.cast(this, dtype);
  }

  add(other: TensorLike<D>): Tensor<D> {
    return math.add(this, other);
  }

  sub(other: TensorLike<D>): Tensor<D> {
    return math.sub(this, other);
  }

  mul(other: TensorLike<D>): Tensor<D> {
    return math.mul(this, other);
  }

  div(other: TensorLike<D>): Tensor<D> {
    return math.div(this, other);
  }

  divNoNan(other: TensorLike<D>): Tensor<D> {
    return math.divNoNan(this, other);
  }

  floorDiv(other: TensorLike<D>): Tensor<D> {
    return math.floorDiv(this, other);
  }

  mod(other: TensorLike<D>): Tensor<D> {
    return math.mod(this, other);
  }

  pow(other: TensorLike<D>): Tensor<D> {
    return math.pow(this, other);
  }

  maximum(other: TensorLike<D>): Tensor<D> {
    return math.maximum(this, other);
  }

  minimum(other: TensorLike<D>): Tensor<D> {
    return math.minimum(this, other);
  }

  squaredDifference(other: TensorLike<D>): Tensor<D> {
    return math.squaredDifference(this, other);
  }

  matmul(other: TensorLike<D>, options?: math.MatmulOptions): Tensor<D> {
    return math.matmul(this, other, options);
  }

  clip(min: TensorLike<D>, max: TensorLike<D>): Tensor<D> {
    return math.clip(this, min, max);
  }

  neg(): Tensor<D> {
    return math.neg(this);
  }

  abs(): Tensor<RealOf<D>> {
    return math.abs(this);
  }

  sign(): Tensor<D> {
    return math.sign(this);
  }

  floor(): Tensor<D> {
    return math.floor(this);
  }

  ceil(): Tensor<D> {
    return math.ceil(this);
  }

  round(): Tensor<D> {
    return math.round(this);
  }

  square(): Tensor<D> {
    return math.square(this);
  }

  sqrt(): Tensor<D> {
    return math.sqrt(this);
  }

  rsqrt(): Tensor<D> {
    return math.rsqrt(this);
  }

  reciprocal(): Tensor<D> {
    return math.reciprocal(this);
  }

  exp(): Tensor<D> {
    return math.exp(this);
  }

  expm1(): Tensor<D> {
    return math.expm1(this);
  }

  log(): Tensor<D> {
    return math.log(this);
  }

  log1p(): Tensor<D> {
    return math.log1p(this);
  }

  sin(): Tensor<D> {
    return math.sin(this);
  }

  cos(): Tensor<D> {
    return math.cos(this);
  }

  tanh(): Tensor<D> {
    return math.tanh(this);
  }

  erf(): Tensor<D> {
    return math.erf(this);
  }

  relu(): Tensor<D> {
    return activation.relu(this);
  }

  relu6(): Tensor<D> {
    return activation.relu6(this);
  }

  elu(): Tensor<D> {
    return activation.elu(this);
  }

  selu(): Tensor<D> {
    return activation.selu(this);
  }

  sigmoid(): Tensor<D> {
    return activation.sigmoid(this);
  }

  softplus(): Tensor<D> {
    return activation.softplus(this);
  }

  leakyRelu(alpha?: number): Tensor<D> {
    return activation.leakyRelu(this, alpha);
  }

  softmax(axis?: number): Tensor<D> {
    return activation.softmax(this, axis);
  }

  logSoftmax(axis?: number): Tensor<D> {
    return activation.logSoftmax(this, axis);
  }

  equal(other: TensorLike<D>): Tensor<'bool'> {
    return logic.equal(this, other);
  }

  notEqual(other: TensorLike<D>): Tensor<'bool'> {
    return logic.notEqual(this, other);
  }

  less(other: TensorLike<D>): Tensor<'bool'> {
    return logic.less(this, other);
  }

  lessEqual(other: TensorLike<D>): Tensor<'bool'> {
    return logic.lessEqual(this, other);
  }

  greater(other: TensorLike<D>): Tensor<'bool'> {
    return logic.greater(this, other);
  }

  greaterEqual(other: TensorLike<D>): Tensor<'bool'> {
    return logic.greaterEqual(this, other);
  }

  logicalAnd(other: TensorLike): Tensor<'bool'> {
    return logic.logicalAnd(this, other);
  }

  logicalOr(other: TensorLike): Tensor<'bool'> {
    return logic.logicalOr(this, other);
  }

  logicalNot(): Tensor<'bool'> {
    return logic.logicalNot(this);
  }

  sum(axes?: reduce.Axes, options?: reduce.ReduceOptions): Tensor<D> {
    return reduce.sum(this, axes, options);
  }

  mean(axes?: reduce.Axes, options?: reduce.ReduceOptions): Tensor<D> {
    return reduce.mean(this, axes, options);
  }

  prod(axes?: reduce.Axes, options?: reduce.ReduceOptions): Tensor<D> {
    return reduce.prod(this, axes, options);
  }

  max(axes?: reduce.Axes, options?: reduce.ReduceOptions): Tensor<D> {
    return reduce.max(this, axes, options);
  }

  min(axes?: reduce.Axes, options?: reduce.ReduceOptions): Tensor<D> {
    return reduce.min(this, axes, options);
  }

  all(axes?: reduce.Axes, options?: reduce.ReduceOptions): Tensor<D> {
    return reduce.all(this, axes, options);
  }

  any(axes?: reduce.Axes, options?: reduce.ReduceOptions): Tensor<D> {
    return reduce.any(this, axes, options);
  }

  argMax(axis?: number): Tensor<'int32'> {
    return reduce.argMax(this, axis);
  }

  argMin(axis?: number): Tensor<'int32'> {
    return reduce.argMin(this, axis);
  }

  cumsum(axis?: number, options?: reduce.ScanOptions): Tensor<D> {
    return reduce.cumsum(this, axis, options);
  }

  cumprod(axis?: number, options?: reduce.ScanOptions): Tensor<D> {
    return reduce.cumprod(this, axis, options);
  }

  reshape(shape: ShapeLike): Tensor<D> {
    return shaping.reshape(this, shape);
  }

  expandDims(axis?: number): Tensor<D> {
    return shaping.expandDims(this, axis);
  }

  squeeze(axes?: reduce.Axes): Tensor<D> {
    return shaping.squeeze(this, axes);
  }

  transpose(order?: readonly number[]): Tensor<D> {
    return shaping.transpose(this, order);
  }

  swapAxes(first: number, second: number): Tensor<D> {
    return shaping.swapAxes(this, first, second);
  }

  broadcastTo(shape: ShapeLike): Tensor<D> {
    return shaping.broadcastTo(this, shape);
  }

  tile(multiples: ShapeLike): Tensor<D> {
    return shaping.tile(this, multiples);
  }

  pad(amounts: shaping.Padding, value?: TensorLike<D>): Tensor<D> {
    return shaping.pad(this, amounts, value);
  }

  split(parts: number | readonly number[], axis?: number): Tensor<D>[] {
    return shaping.split(this, parts, axis);
  }

  unstack(axis?: number): Tensor<D>[] {
    return shaping.unstack(this, axis);
  }

  slice(...subscript: indexing.Subscript[]): Tensor<D> {
    return indexing.slice(this, ...subscript);
  }

  gather(indices: TensorLike, options?: indexing.GatherOptions): Tensor<D> {
    return indexing.gather(this, indices, options);
  }
}
