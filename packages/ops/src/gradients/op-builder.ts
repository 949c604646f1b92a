import {
  type AbstractContext,
  type Attrs,
  type DType,
  ImmediateExecutionTensorHandle,
  isa,
  type Shape,
  TracingTensorHandle,
} from '@haft/core';
import {
  allocateHost,
  elementCount,
  encodeNumbers,
  executeOp,
  hostScalar,
  internalError,
  isComplex,
  isFullyKnown,
  numbersOf,
  sameShape,
  unrefAll,
} from '@haft/core/internal';
import type { Handle } from '../define/op-def.js';
import { range } from '../define/shapes.js';

/** A JavaScript number takes the dtype of the handle beside it. */
export type Term = Handle | number;

/** A size or an axis: a number where the trace fixes it, else an int32 scalar that is computed when the function runs. */
export type Size = Handle | number;

/** Issues ops in a context. It owns every handle that it returns, until `release`. */
export class OpBuilder {
  readonly #made: Handle[] = [];

  constructor(readonly context: AbstractContext) {}

  release(): void {
    unrefAll(this.#made.splice(0));
  }

  /** Takes over the caller's references. */
  adopt<T extends Handle | null>(handles: T[]): T[] {
    for (const handle of handles) {
      if (handle !== null) this.#made.push(handle);
    }
    return handles;
  }

  ops(name: string, inputs: readonly Handle[], attrs?: Attrs): Handle[] {
    return this.adopt(executeOp(this.context, name, inputs, attrs));
  }

  /** The op's first output. */
  op(name: string, inputs: readonly Handle[], attrs?: Attrs): Handle {
    return this.ops(name, inputs, attrs)[0];
  }

  scalar(value: number, dtype: DType): Handle {
    return this.adopt([this.context.createConstant(hostScalar(value, dtype))])[0];
  }

  ints(values: readonly number[], dtype: DType = 'int32', shape: Shape = [values.length]): Handle {
    return this.adopt([this.context.createConstant(encodeNumbers(values, dtype, shape))])[0];
  }

  /** The elements of a small integer tensor, unless they are settled only when a traced function runs. */
  knownInts(handle: Handle): readonly number[] | undefined {
    if (isa(handle, ImmediateExecutionTensorHandle)) return numbersOf(handle.resolve());
    const ints = isa(handle, TracingTensorHandle) ? handle.knownIntegers : undefined;
    return ints?.includes(null) ? undefined : (ints as readonly number[] | undefined);
  }

  /** An op of two inputs, either of which may be a number. */
  binary(name: string, a: Term, b: Term): Handle {
    return this.op(name, this.#pair(a, b));
  }

  add(a: Term, b: Term): Handle {
    return this.binary('AddV2', a, b);
  }

  sub(a: Term, b: Term): Handle {
    return this.binary('Sub', a, b);
  }

  /** The product of any number of factors. */
  mul(first: Term, second: Term, ...rest: Term[]): Handle {
    return rest.reduce<Handle>((product, next) => this.binary('Mul', product, next), this.binary('Mul', first, second));
  }

  div(a: Term, b: Term): Handle {
    return this.binary('RealDiv', a, b);
  }

  neg(x: Handle): Handle {
    return this.op('Neg', [x]);
  }

  square(x: Handle): Handle {
    return this.op('Square', [x]);
  }

  /** Real tensors pass through. */
  conj(x: Handle): Handle {
    return isComplex(x.dtype) ? this.op('Conj', [x]) : x;
  }

  select(condition: Handle, a: Term, b: Term): Handle {
    return this.op('SelectV2', [condition, ...this.#pair(a, b)]);
  }

  cast(x: Handle, dtype: DType): Handle {
    return x.dtype === dtype ? x : this.op('Cast', [x], { DstT: dtype });
  }

  /** Zeros, or empty strings. */
  zeros(shape: Shape, dtype: DType): Handle {
    const [zero] = this.adopt([this.context.createConstant(allocateHost({ dtype, shape: [] }))]);
    return this.op('Fill', [this.ints(shape, 'int64'), zero]);
  }

  zerosLike(x: Handle): Handle {
    return this.op('ZerosLike', [x]);
  }

  /** Gradients with zeros in place of null. */
  orZeros(upstream: readonly (Handle | null)[], outputs: readonly Handle[]): Handle[] {
    return upstream.map((each, index) => each ?? this.zerosLike(outputs[index]));
  }

  sum(x: Handle, axes: Handle | readonly number[], keepDims = false): Handle {
    return this.op('Sum', [x, 'dtype' in axes ? axes : this.ints(axes)], { keep_dims: keepDims });
  }

  reshape(x: Handle, shape: Handle | readonly Size[]): Handle {
    return this.op('Reshape', [x, 'dtype' in shape ? shape : this.pack(shape)]);
  }

  reshapeLike(x: Handle, model: Handle): Handle {
    return haveSameShape(x, model) ? x : this.reshape(x, this.shape(model));
  }

  broadcastLike(x: Handle, model: Handle): Handle {
    return haveSameShape(x, model) ? x : this.op('BroadcastTo', [x, this.shape(model)]);
  }

  expandDims(x: Handle, axis: Size): Handle {
    return this.op('ExpandDims', [x, this.size(axis)]);
  }

  transpose(x: Handle, order: readonly number[]): Handle {
    return this.op('Transpose', [x, this.ints(order)]);
  }

  /** Undoes a broadcast of `x`: sums `gradient` down to the shape of `x`. */
  sumTo(gradient: Handle, x: Handle): Handle {
    const [from, to] = [gradient.shape, x.shape];
    if (haveSameShape(gradient, x)) return gradient;
    if (from !== null && isFullyKnown(to)) {
      const added = from.length - to.length;
      const axes = range(from.length).filter((axis) => axis < added || to[axis - added] === 1);
      return this.reshapeLike(this.sum(gradient, axes), x);
    }
    const axes = this.op('BroadcastGradientArgs', [this.shape(x), this.shape(gradient)]);
    return this.reshape(this.sum(gradient, axes), this.shape(x));
  }

  /** A constant where the shape is known, and a `Shape` op where it is not. */
  shape(x: Handle, dtype: DType = 'int32'): Handle {
    return isFullyKnown(x.shape) ? this.ints(x.shape, dtype) : this.op('Shape', [x], { out_type: dtype });
  }

  rank(x: Handle): Size {
    return x.shape?.length ?? this.op('Rank', [x]);
  }

  /** The product of the sizes of axes `from` up to `to`. Negative axes count from the end, as in `Array.slice`. */
  extent(x: Handle, from: Size = 0, to?: Size): Size {
    if (x.shape !== null && typeof from === 'number' && typeof to !== 'object') {
      const sizes = x.shape.slice(from, to);
      if (isFullyKnown(sizes)) return elementCount(sizes);
    }
    const bounds = [from, to ?? 0, 1].map((bound) => this.pack([bound]));
    const sizes = this.op('StridedSlice', [this.shape(x), ...bounds], { end_mask: to === undefined ? 1 : 0 });
    return this.op('Prod', [sizes, this.ints([0])]);
  }

  /** The size of one axis, which may count from the end. */
  dim(x: Handle, axis: Size): Size {
    return axis === -1 ? this.extent(x, -1) : this.extent(x, axis, this.addSizes(axis, 1));
  }

  /** The one integer in `handle`. */
  sizeFrom(handle: Handle): Size {
    return this.knownInts(handle)?.[0] ?? this.reshape(this.cast(handle, 'int32'), []);
  }

  /** The axis of `x` that `axis` names, counted from the start. */
  axis(axis: Handle | number, x: Handle): Size {
    const [index, rank] = [typeof axis === 'number' ? axis : this.sizeFrom(axis), this.rank(x)];
    if (typeof index === 'number') return index < 0 ? this.addSizes(index, rank) : index;
    return this.binary('FloorMod', index, rank);
  }

  addSizes(a: Size, b: Size): Size {
    return typeof a === 'number' && typeof b === 'number' ? a + b : this.add(a, b);
  }

  mulSizes(a: Size, b: Size): Size {
    return typeof a === 'number' && typeof b === 'number' ? a * b : this.mul(a, b);
  }

  /** A size as an int32 scalar. */
  size(size: Size): Handle {
    return typeof size === 'number' ? this.scalar(size, 'int32') : size;
  }

  /** Sizes as an int32 vector. */
  pack(sizes: readonly Size[]): Handle {
    if (sizes.every((size) => typeof size === 'number')) return this.ints(sizes);
    const scalars = sizes.map((size) => this.size(size));
    return this.op('Pack', scalars);
  }

  /** The int32 vector `start`, `start + step`, … up to `limit`. */
  range(limit: Size, start: Size = 0, step: Size = 1): Handle {
    return this.op('Range', [this.size(start), this.size(limit), this.size(step)]);
  }

  #pair(a: Term, b: Term): [Handle, Handle] {
    if (typeof a !== 'number') return [a, typeof b === 'number' ? this.scalar(b, a.dtype) : b];
    if (typeof b === 'number') throw internalError('One operand must be a handle, to give the dtype.');
    return [this.scalar(a, b.dtype), b];
  }
}

function haveSameShape(a: Handle, b: Handle): boolean {
  return isFullyKnown(a.shape) && b.shape !== null && sameShape(a.shape, b.shape);
}

/** Runs `build`, and frees all that it made but its results, which are the caller's. */
export function buildOps<T extends Handle | null>(
  context: AbstractContext,
  build: (g: OpBuilder) => readonly T[],
): T[] {
  const g = new OpBuilder(context);
  try {
    return build(g).map((handle) => (handle?.ref() ?? null) as T);
  } finally {
    g.release();
  }
}
