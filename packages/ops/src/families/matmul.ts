// Matrix products.

import type { Dims } from '@haft/core';
import {
  attr,
  broadcastDims,
  defineOp,
  type Handle,
  invalidArgument,
  NUMBERS,
  type Operand,
  requireMinRank,
  requireRank,
} from '../define/index.js';

function productShape(a: Operand, b: Operand, transposeA: boolean, transposeB: boolean): Dims {
  const matrixOf = ({ shape }: Operand, isTransposed: boolean): Dims =>
    isTransposed ? shape.slice(-2).reverse() : shape.slice(-2);
  const [rows, innerA] = matrixOf(a, transposeA);
  const [innerB, columns] = matrixOf(b, transposeB);
  if (innerA !== null && innerB !== null && innerA !== innerB) {
    const sizes = `${a.name} has ${innerA} columns, ${b.name} has ${innerB} rows`;
    const fix = innerA === columns ? ` They fit with { transposeB: ${!transposeB} }.` : '';
    throw invalidArgument(`the inner dimensions differ: ${sizes}.${fix}`);
  }
  return [...broadcastDims(a.shape.slice(0, -2), b.shape.slice(0, -2), 'the batch shapes'), rows, columns];
}

type Product = (a: Handle, b: Handle, flipA: boolean, flipB: boolean) => Handle;

/** Both gradients of a product whose operands were flipped (transposed) as the flags say. */
function productGradients(
  product: Product,
  [a, b, dy]: readonly Handle[],
  flipA: boolean,
  flipB: boolean,
): [() => Handle, () => Handle] {
  return [
    () => (flipA ? product(b, dy, flipB, true) : product(dy, b, false, !flipB)),
    () => (flipB ? product(dy, a, true, flipA) : product(a, dy, !flipA, false)),
  ];
}

export const MatMul = defineOp('MatMul', {
  inputs: { a: 'T', b: 'T' },
  outputs: { product: 'T' },
  attrs: {
    transpose_a: attr.bool(false),
    transpose_b: attr.bool(false),
    T: attr.type(NUMBERS),
    grad_a: attr.bool(false),
    grad_b: attr.bool(false),
  },
  shapes({ a, b }, { transpose_a, transpose_b }) {
    requireRank(a, 2);
    requireRank(b, 2);
    return [productShape(a, b, transpose_a, transpose_b)];
  },
  lower: (p, { a, b }, { transpose_a, transpose_b }) => [p.matmul(a, b, transpose_a, transpose_b)],
  gradient(g, { inputs, attrs, dy }) {
    const product: Product = (x, y, transpose_a, transpose_b) => g.op('MatMul', [x, y], { transpose_a, transpose_b });
    const operands = [g.conj(inputs.a), g.conj(inputs.b), dy];
    const [a, b] = productGradients(product, operands, attrs.transpose_a, attrs.transpose_b);
    return { a, b };
  },
});

/** The flags take the adjoint: they transpose and conjugate. */
export const BatchMatMulV2 = defineOp('BatchMatMulV2', {
  inputs: { x: 'T', y: 'T' },
  outputs: { output: 'T' },
  attrs: {
    T: attr.type(NUMBERS),
    adj_x: attr.bool(false),
    adj_y: attr.bool(false),
    grad_x: attr.bool(false),
    grad_y: attr.bool(false),
  },
  shapes({ x, y }, { adj_x, adj_y }) {
    requireMinRank(x, 2);
    requireMinRank(y, 2);
    return [productShape(x, y, adj_x, adj_y)];
  },
  lower: (p, { x, y }, { adj_x, adj_y }) => [p.matmul(adj_x ? p.conj(x) : x, adj_y ? p.conj(y) : y, adj_x, adj_y)],
  gradient(g, { inputs: { x, y }, attrs, dy }) {
    const product: Product = (a, b, adj_x, adj_y) => g.op('BatchMatMulV2', [a, b], { adj_x, adj_y });
    const [byX, byY] = productGradients(product, [x, y, dy], attrs.adj_x, attrs.adj_y);
    // For a matrix that the whole batch shares, one tall product does the work of a product per item and their sum.
    const tall = (batch: Handle): Handle => g.reshape(batch, [g.extent(batch, 0, -1), g.dim(batch, -1)]);
    const byShared = (): Handle => productGradients(product, [tall(x), y, tall(dy)], false, attrs.adj_y)[1]();
    return {
      x: () => g.sumTo(byX(), x),
      y: y.shape?.length === 2 && !attrs.adj_x ? byShared : () => g.sumTo(byY(), y),
    };
  },
});
