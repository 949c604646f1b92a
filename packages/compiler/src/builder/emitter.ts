import type { DType, HostTensor, Shape, StatusCode, TensorType } from '@haft/core';
import { StatusError } from '@haft/core';
import {
  byteLength,
  denseStrides,
  dtypeSize,
  elementCount,
  encodeNumbers,
  formatShape,
  formatType,
  hostScalar,
  internalError,
  invalidArgument,
  MAX_RANK,
  sameShape,
} from '@haft/core/internal';
import type { Layout, Primitive, PrimitiveParams } from '../primitives.js';
import type { Donation, Node, Program } from '../program.js';

/** Byte offsets must stay exact in a double, with room to add them up. No machine has this much memory. */
const MAX_BYTES = 2 ** 48;

function checkSize(type: TensorType): void {
  if (type.shape.length > MAX_RANK) {
    throw invalidArgument(`a tensor has at most ${MAX_RANK} axes, not ${type.shape.length}.`);
  }
  if (elementCount(type.shape) * (dtypeSize(type.dtype) || 1) > MAX_BYTES) {
    throw new StatusError('RESOURCE_EXHAUSTED', `cannot allocate ${formatType(type)}: it is larger than any memory.`);
  }
}

/** The lowest layer of the builder: it records nodes, and makes constants and views. */
export class Emitter {
  readonly #inputs: Node[] = [];
  readonly #nodes: Node[] = [];

  emit<P extends Primitive>(
    primitive: P,
    params: PrimitiveParams[P],
    operands: readonly Node[],
    type: TensorType,
  ): Node {
    checkSize(type);
    const node = { primitive, params, operands, dtype: type.dtype, shape: type.shape } as Node;
    (primitive === 'input' ? this.#inputs : this.#nodes).push(node);
    return node;
  }

  finish(outputs: readonly Node[], donations: readonly Donation[] = []): Program {
    return { inputs: [...this.#inputs], nodes: [...this.#nodes], outputs, donations };
  }

  input(type: TensorType): Node {
    return this.emit('input', { index: this.#inputs.length }, [], type);
  }

  constant(tensor: HostTensor): Node {
    return this.emit('constant', { tensor }, [], tensor);
  }

  scalar(value: number | bigint, dtype: DType): Node {
    return this.constant(hostScalar(value, dtype));
  }

  vector(values: readonly (number | bigint)[], dtype: DType): Node {
    return this.constant(encodeNumbers(values, dtype, [values.length]));
  }

  full(shape: Shape, value: number | bigint, dtype: DType): Node {
    return this.broadcastTo(this.scalar(value, dtype), shape);
  }

  /** Zeros, or empty strings. */
  zeros(shape: Shape, dtype: DType): Node {
    if (dtype !== 'string') return this.full(shape, 0, dtype);
    return this.broadcastTo(this.constant({ dtype, shape: [], data: [new Uint8Array(0)] }), shape);
  }

  /** Each element's index along `axis`, in a shape that has size 1 on the other axes and so broadcasts to `shape`. */
  iota(shape: Shape, axis = 0, dtype: 'int32' | 'int64' = 'int32'): Node {
    const counted = this.emit('iota', {}, [], { dtype, shape: [shape[axis]] });
    const spread = shape.map((size, each) => (each === axis ? size : 1));
    return this.reshape(counted, spread);
  }

  reshape(x: Node, shape: Shape): Node {
    if (sameShape(shape, x.shape)) return x;
    if (elementCount(shape) !== elementCount(x.shape)) {
      throw internalError(`Cannot reshape ${formatType(x)} to ${formatShape(shape)}.`);
    }
    return this.bitcast(x, x.dtype, shape);
  }

  /** The same bytes as another dtype. */
  bitcast(x: Node, dtype: DType, shape: Shape = x.shape): Node {
    if (byteLength(x) !== elementCount(shape) * dtypeSize(dtype)) {
      throw internalError(`Cannot read ${formatType(x)} as ${formatType({ dtype, shape })}.`);
    }
    if (dtype === x.dtype && sameShape(shape, x.shape)) return x;
    if (x.primitive === 'reshape') return this.bitcast(x.operands[0], dtype, shape);
    return this.emit('reshape', {}, [x], { dtype, shape });
  }

  view(x: Node, shape: Shape, layout: Layout): Node {
    const dense = denseStrides(shape);
    const isInOrder = layout.strides.every((stride, axis) => shape[axis] === 1 || stride === dense[axis]);
    if (isInOrder && layout.offset === 0 && elementCount(shape) === elementCount(x.shape))
      return this.reshape(x, shape);
    return this.emit('view', layout, [x], { dtype: x.dtype, shape });
  }

  broadcastTo(x: Node, shape: Shape): Node {
    if (sameShape(x.shape, shape)) return x;
    const added = shape.length - x.shape.length;
    if (added < 0 || x.shape.some((size, axis) => size !== 1 && size !== shape[axis + added])) {
      throw internalError(`Cannot broadcast ${formatType(x)} to ${formatShape(shape)}.`);
    }
    const dense = denseStrides(x.shape);
    const strides = shape.map((_, axis) => (axis < added || x.shape[axis - added] === 1 ? 0 : dense[axis - added]));
    return this.view(x, shape, { offset: 0, strides });
  }

  transpose(x: Node, order: readonly number[]): Node {
    const dense = denseStrides(x.shape);
    const shape = order.map((axis) => x.shape[axis]);
    return this.view(x, shape, { offset: 0, strides: order.map((axis) => dense[axis]) });
  }

  /** Takes `sizes` elements along each axis, from `starts`, in `steps` that may be negative. */
  slice(x: Node, starts: readonly number[], sizes: Shape, steps?: readonly number[]): Node {
    return this.view(x, sizes, windowLayout(x.shape, starts, sizes, steps));
  }

  sliceAxis(x: Node, axis: number, start: number, size: number): Node {
    const starts = x.shape.map((_, each) => (each === axis ? start : 0));
    return this.slice(x, starts, x.shape.with(axis, size));
  }

  reverse(x: Node, axes: readonly number[]): Node {
    const starts = x.shape.map((size, axis) => (axes.includes(axis) ? size - 1 : 0));
    const steps = x.shape.map((_, axis) => (axes.includes(axis) ? -1 : 1));
    return this.slice(x, starts, x.shape, steps);
  }

  /** The opposite of `slice`: a tensor of `shape` that holds `x` in that window, and the scalar `fill` elsewhere. */
  pad(x: Node, fill: Node, shape: Shape, starts: readonly number[], steps?: readonly number[]): Node {
    if (steps === undefined && sameShape(x.shape, shape)) return x;
    return this.emit('pad', windowLayout(shape, starts, x.shape, steps), [x, fill], { dtype: x.dtype, shape });
  }

  concat(parts: readonly Node[], axis: number): Node {
    const [first] = parts;
    if (parts.length === 1) return first;
    const length = parts.reduce((total, part) => total + part.shape[axis], 0);
    const shape = first.shape.with(axis, length);
    const asRows = (of: Shape): Shape => [elementCount(of.slice(0, axis)), elementCount(of.slice(axis))];
    const operands = parts.map((part) => this.reshape(part, asRows(part.shape)));
    return this.reshape(this.emit('concat', {}, operands, { dtype: first.dtype, shape: asRows(shape) }), shape);
  }

  /** Joins values of one shape along a new axis. */
  stack(parts: readonly Node[], axis: number): Node {
    const expanded = parts.map((part) => this.reshape(part, part.shape.toSpliced(axis, 0, 1)));
    return this.concat(expanded, axis);
  }

  /** Fails the run if any of `failed` is true. `{}` in the message stands for the integer `witness` at that position. */
  check(failed: Node, message: string, witness?: Node, code: StatusCode = 'INVALID_ARGUMENT'): void {
    let shown = witness ?? this.scalar(0, 'int64');
    if (shown.dtype !== 'int64') shown = this.emit('cast', {}, [shown], { dtype: 'int64', shape: shown.shape });
    const operands = [failed, this.broadcastTo(shown, failed.shape)];
    this.emit('check', { code, message }, operands, { dtype: 'bool', shape: [0] });
  }
}

function windowLayout(whole: Shape, starts: readonly number[], sizes: Shape, steps?: readonly number[]): Layout {
  if (elementCount(sizes) === 0) return { offset: 0, strides: sizes.map(() => 0) };
  const dense = denseStrides(whole);
  return {
    offset: starts.reduce((offset, start, axis) => offset + start * dense[axis], 0),
    // A step along an axis of one element is never taken, and may be huge.
    strides: dense.map((stride, axis) => (sizes[axis] === 1 ? 0 : stride * (steps?.[axis] ?? 1))),
  };
}
