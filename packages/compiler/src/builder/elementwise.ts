import type { DType, Shape } from '@haft/core';
import { formatShape, internalError, isComplex, isFloat, isHalf, realDType, sameShape } from '@haft/core/internal';
import type { BinaryPrimitive, ComparisonPrimitive, UnaryPrimitive } from '../primitives.js';
import type { Node } from '../program.js';
import { complexBinary, complexUnary } from './complex.js';
import { Emitter } from './emitter.js';

/** A JavaScript number takes the dtype of the node beside it. */
export type Operand = Node | number | bigint;

export function broadcastShape(shapes: readonly Shape[]): Shape {
  if (shapes.every((shape) => sameShape(shape, shapes[0]))) return shapes[0];
  const rank = Math.max(...shapes.map((shape) => shape.length));
  const result = new Array<number>(rank).fill(1);
  for (const shape of shapes) {
    for (let axis = 0; axis < shape.length; axis++) {
      if (shape[axis] !== 1) result[axis + rank - shape.length] = shape[axis];
    }
  }
  return result;
}

function refuseHalf(primitive: string, x: Node): void {
  if (isHalf(x.dtype)) throw internalError(`${primitive} does not compute in ${x.dtype}: cast to float32 first.`);
}

/** Elementwise arithmetic with broadcasting, on real and complex values. */
export class ElementwiseBuilder extends Emitter {
  unary(primitive: UnaryPrimitive, x: Node): Node {
    refuseHalf(primitive, x);
    return isComplex(x.dtype) ? complexUnary(this, primitive, x) : this.emit(primitive, {}, [x], x);
  }

  binary(primitive: BinaryPrimitive, left: Operand, right: Operand): Node {
    const [a, b] = this.#pair(left, right);
    refuseHalf(primitive, a);
    if (isComplex(a.dtype)) return complexBinary(this, primitive, a, b);
    const operands = this.#broadcast([a, b]);
    return this.emit(primitive, {}, operands, operands[0]);
  }

  compare(primitive: ComparisonPrimitive, left: Operand, right: Operand): Node {
    const [a, b] = this.#pair(left, right);
    refuseHalf(primitive, a);
    if (isComplex(a.dtype)) {
      const reals = this.compare(primitive, this.real(a), this.real(b));
      const imaginaries = this.compare(primitive, this.imag(a), this.imag(b));
      return primitive === 'equal' ? this.and(reals, imaginaries) : this.or(reals, imaginaries);
    }
    const operands = this.#broadcast([a, b]);
    return this.emit(primitive, {}, operands, { dtype: 'bool', shape: operands[0].shape });
  }

  select(condition: Node, whenTrue: Operand, whenFalse: Operand): Node {
    const [a, b] = this.#pair(whenTrue, whenFalse);
    if (isComplex(a.dtype)) {
      const real = this.select(condition, this.real(a), this.real(b));
      return this.complex(real, this.select(condition, this.imag(a), this.imag(b)));
    }
    const operands = this.#broadcast([condition, a, b]);
    return this.emit('select', {}, operands, operands[1]);
  }

  /** From complex to real drops the imaginary part. */
  cast(x: Node, dtype: DType): Node {
    if (x.dtype === dtype) return x;
    if (isComplex(dtype)) {
      const part = realDType(dtype);
      return this.complex(this.cast(this.real(x), part), this.cast(this.imag(x), part));
    }
    if (isComplex(x.dtype)) return this.cast(this.real(x), dtype);
    return this.emit('cast', {}, [x], { dtype, shape: x.shape });
  }

  complex(real: Operand, imaginary: Operand): Node {
    const parts = this.#broadcast(this.#pair(real, imaginary));
    const { dtype, shape } = parts[0];
    return this.bitcast(this.stack(parts, shape.length), dtype === 'float64' ? 'complex128' : 'complex64', shape);
  }

  real(x: Node): Node {
    return isComplex(x.dtype) ? this.#part(x, 0) : x;
  }

  imag(x: Node): Node {
    return isComplex(x.dtype) ? this.#part(x, 1) : this.zeros(x.shape, x.dtype);
  }

  conj(x: Node): Node {
    return isComplex(x.dtype) ? this.complex(this.real(x), this.neg(this.imag(x))) : x;
  }

  neg(x: Node): Node {
    return this.unary('neg', x);
  }

  /** Of a complex value, its real magnitude. */
  abs(x: Node): Node {
    return this.unary('abs', x);
  }

  exp(x: Node): Node {
    return this.unary('exp', x);
  }

  log(x: Node): Node {
    return this.unary('log', x);
  }

  sqrt(x: Node): Node {
    return this.unary('sqrt', x);
  }

  not(x: Node): Node {
    return this.unary('not', x);
  }

  add(a: Operand, b: Operand): Node {
    return this.binary('add', a, b);
  }

  sub(a: Operand, b: Operand): Node {
    return this.binary('sub', a, b);
  }

  mul(a: Operand, b: Operand): Node {
    return this.binary('mul', a, b);
  }

  div(a: Operand, b: Operand): Node {
    return this.binary('div', a, b);
  }

  max(a: Operand, b: Operand): Node {
    return this.binary('max', a, b);
  }

  min(a: Operand, b: Operand): Node {
    return this.binary('min', a, b);
  }

  and(a: Operand, b: Operand): Node {
    return this.binary('and', a, b);
  }

  or(a: Operand, b: Operand): Node {
    return this.binary('or', a, b);
  }

  equal(a: Operand, b: Operand): Node {
    return this.compare('equal', a, b);
  }

  notEqual(a: Operand, b: Operand): Node {
    return this.compare('notEqual', a, b);
  }

  less(a: Operand, b: Operand): Node {
    return this.compare('less', a, b);
  }

  lessEqual(a: Operand, b: Operand): Node {
    return this.compare('lessEqual', a, b);
  }

  greater(a: Operand, b: Operand): Node {
    return this.less(b, a);
  }

  greaterEqual(a: Operand, b: Operand): Node {
    return this.lessEqual(b, a);
  }

  isNan(x: Node): Node {
    return isFloat(x.dtype) || isComplex(x.dtype) ? this.notEqual(x, x) : this.zeros(x.shape, 'bool');
  }

  #part(x: Node, index: number): Node {
    const pairs = this.bitcast(x, realDType(x.dtype), [...x.shape, 2]);
    return this.reshape(this.sliceAxis(pairs, x.shape.length, index, 1), x.shape);
  }

  #pair(a: Operand, b: Operand): [Node, Node] {
    if (typeof a !== 'object') {
      if (typeof b !== 'object') throw internalError('One operand must be a node, to give the dtype.');
      return [this.scalar(a, b.dtype), b];
    }
    if (typeof b !== 'object') return [a, this.scalar(b, a.dtype)];
    if (a.dtype !== b.dtype) {
      throw internalError(`Operands differ: ${a.dtype}${formatShape(a.shape)} and ${b.dtype}${formatShape(b.shape)}.`);
    }
    return [a, b];
  }

  #broadcast(nodes: readonly Node[]): Node[] {
    const shape = broadcastShape(nodes.map((node) => node.shape));
    return nodes.map((node) => this.broadcastTo(node, shape));
  }
}
