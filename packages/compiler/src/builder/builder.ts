import type { Shape } from '@haft/core';
import { elementCount, isComplex, realDType } from '@haft/core/internal';
import type { PrimitiveParams, Reduction } from '../primitives.js';
import type { Node } from '../program.js';
import { broadcastShape, ElementwiseBuilder } from './elementwise.js';

export type { Operand } from './elementwise.js';

/** `shape` as `[outer, n, inner]`, where `n` covers the axes from `first` up to `end`. */
function around(shape: Shape, first: number, end: number = first + 1): [number, number, number] {
  return [elementCount(shape.slice(0, first)), elementCount(shape.slice(first, end)), elementCount(shape.slice(end))];
}

/**
 * Builds a Program from values of any rank, by reshaping them to the canonical forms that primitives take.
 * It trusts its caller: shapes and axes have been validated, and axes are not negative.
 */
export class ProgramBuilder extends ElementwiseBuilder {
  reduce(combine: Reduction, x: Node, axes: readonly number[], keepDims = false): Node {
    let result = x;
    let end = x.shape.length;
    // Each run of neighbouring axes is one reduction, innermost first.
    while (end > 0) {
      let first = end;
      while (axes.includes(first - 1)) first--;
      if (first < end) result = this.#reduceRun(combine, result, first, end);
      end = first - 1;
    }
    if (!keepDims) return result;
    const kept = x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
    return this.reshape(result, kept);
  }

  sum(x: Node, axes: readonly number[], keepDims = false): Node {
    return this.reduce('add', x, axes, keepDims);
  }

  /** The int64 position of the first extreme along `axis`. */
  argReduce(combine: 'max' | 'min', x: Node, axis: number): Node {
    const [outer, n, inner] = around(x.shape, axis);
    const operand = this.reshape(x, [outer, n, inner]);
    const found = this.emit('argReduce', { combine }, [operand], { dtype: 'int64', shape: [outer, inner] });
    return this.reshape(found, x.shape.toSpliced(axis, 1));
  }

  scan(x: Node, axis: number, params: PrimitiveParams['scan']): Node {
    if (isComplex(x.dtype)) return this.#complexScan(x, axis, params);
    const operand = this.reshape(x, around(x.shape, axis));
    return this.reshape(this.emit('scan', params, [operand], operand), x.shape);
  }

  /** The int32 order that sorts the last axis, or its first `count` places. */
  argSort(x: Node, descending: boolean, count?: number): Node {
    const shape = around(x.shape, x.shape.length - 1).slice(0, 2);
    const params = count === undefined ? { descending } : { descending, needed: count };
    const order = this.reshape(
      this.emit('argSort', params, [this.reshape(x, shape)], { dtype: 'int32', shape }),
      x.shape,
    );
    return count === undefined ? order : this.sliceAxis(order, x.shape.length - 1, 0, count);
  }

  /** Replaces `axis` of `x` by the axes of `indices` after its first `batchDims`, which the two share. */
  gather(x: Node, indices: Node, axis: number, batchDims = 0): Node {
    const batch = elementCount(x.shape.slice(0, batchDims));
    const [outer, n, inner] = around(x.shape.slice(batchDims), axis - batchDims);
    const picked = indices.shape.slice(batchDims);
    const count = elementCount(picked);
    const operands = [this.reshape(x, [batch, outer, n, inner]), this.#asIndices(indices, [batch, count])];
    const gathered = this.emit('gather', {}, operands, { dtype: x.dtype, shape: [batch, outer, count, inner] });
    return this.reshape(gathered, x.shape.toSpliced(axis, 1, ...picked));
  }

  /** The opposite of a `gather` along axis `batchDims`: combines `updates` into `base` at `indices`. */
  scatter(combine: Reduction | 'replace', base: Node, indices: Node, updates: Node, batchDims = 0): Node {
    if (isComplex(base.dtype) && combine === 'add') {
      const summed = this.scatter(combine, this.#asPairs(base), indices, this.#asPairs(updates), batchDims);
      return this.bitcast(summed, base.dtype, base.shape);
    }
    const [batch, n, inner] = around(base.shape, batchDims);
    const count = elementCount(indices.shape.slice(batchDims));
    const operands = [
      this.reshape(base, [batch, n, inner]),
      this.#asIndices(indices, [batch, count]),
      this.reshape(updates, [batch, count, inner]),
    ];
    return this.reshape(this.emit('scatter', { combine }, operands, operands[0]), base.shape);
  }

  /** Multiplies the last two axes, and broadcasts the others. */
  matmul(a: Node, b: Node, transposeA = false, transposeB = false): Node {
    if (isComplex(a.dtype)) {
      const product = (x: Node, y: Node): Node => this.matmul(x, y, transposeA, transposeB);
      const [re, im, otherRe, otherIm] = [this.real(a), this.imag(a), this.real(b), this.imag(b)];
      const real = this.sub(product(re, otherRe), product(im, otherIm));
      return this.complex(real, this.add(product(re, otherIm), product(im, otherRe)));
    }
    const batchShape = broadcastShape([a.shape.slice(0, -2), b.shape.slice(0, -2)]);
    const batch = elementCount(batchShape);
    const [matrixA, matrixB] = [a.shape.slice(-2), b.shape.slice(-2)];
    const rows = matrixA[transposeA ? 1 : 0];
    const columns = matrixB[transposeB ? 0 : 1];
    const batched = (x: Node, matrix: Shape): Node =>
      this.reshape(this.broadcastTo(x, [...batchShape, ...matrix]), [batch, ...matrix]);
    // Against a single matrix, the whole batch is one tall product.
    const isTall = !transposeA && elementCount(b.shape.slice(0, -2)) === 1;
    const operands = isTall
      ? [this.reshape(a, [1, batch * rows, matrixA[1]]), this.reshape(b, [1, ...matrixB])]
      : [batched(a, matrixA), batched(b, matrixB)];
    const shape = isTall ? [1, batch * rows, columns] : [batch, rows, columns];
    const product = this.emit('matmul', { transposeA, transposeB }, operands, { dtype: a.dtype, shape });
    return this.reshape(product, [...batchShape, rows, columns]);
  }

  /** The discrete Fourier transform of complex values along `axis`. */
  fft(x: Node, axis: number, inverse: boolean): Node {
    const [outer, n, inner] = around(x.shape, axis);
    const rows = this.reshape(this.transpose(this.reshape(x, [outer, n, inner]), [0, 2, 1]), [outer * inner, n]);
    const transformed = this.reshape(this.emit('fft', { inverse }, [rows], rows), [outer, inner, n]);
    return this.reshape(this.transpose(transformed, [0, 2, 1]), x.shape);
  }

  #asIndices(indices: Node, shape: Shape): Node {
    return this.reshape(indices.dtype === 'int32' ? indices : this.cast(indices, 'int64'), shape);
  }

  #asPairs(z: Node): Node {
    return this.bitcast(z, realDType(z.dtype), [...z.shape, 2]);
  }

  #reduceRun(combine: Reduction, x: Node, first: number, end: number): Node {
    const [outer, n, inner] = around(x.shape, first, end);
    const shape = x.shape.toSpliced(first, end - first);
    if (n === 1) return this.reshape(x, shape);
    const operand = this.reshape(x, [outer, n, inner]);
    if (!isComplex(x.dtype)) {
      return this.reshape(
        this.emit('reduce', { combine }, [operand], { dtype: x.dtype, shape: [outer, inner] }),
        shape,
      );
    }
    if (combine === 'add') return this.bitcast(this.sum(this.#asPairs(operand), [1]), x.dtype, shape);
    if (n === 0) return this.full(shape, 1, x.dtype);
    const running = this.scan(operand, 1, { combine, exclusive: false, reverse: false });
    return this.reshape(this.sliceAxis(running, 1, n - 1, 1), shape);
  }

  /** Sums run on each part. Products take log n rounds, each multiplying by the values twice as far back. */
  #complexScan(x: Node, axis: number, params: PrimitiveParams['scan']): Node {
    if (params.combine === 'add') return this.bitcast(this.scan(this.#asPairs(x), axis, params), x.dtype, x.shape);
    const n = x.shape[axis];
    if (n === 0) return x;
    const shifted = (of: Node, distance: number): Node => {
      const starts = x.shape.map((_, each) => (each === axis && !params.reverse ? distance : 0));
      const kept = this.sliceAxis(of, axis, params.reverse ? distance : 0, n - distance);
      return this.pad(kept, this.scalar(1, x.dtype), x.shape, starts);
    };
    let result = params.exclusive ? shifted(x, 1) : x;
    for (let distance = 1; distance < n; distance *= 2) result = this.mul(result, shifted(result, distance));
    return result;
  }
}
