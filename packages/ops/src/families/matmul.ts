// Matrix products.

import type { Dims, DType } from '@haft/core';
import { isHalf } from '@haft/core/internal';
import {
  type AttrSpecs,
  attr,
  broadcastDims,
  defineOp,
  type Handle,
  invalidArgument,
  mergeDims,
  NUMBERS,
  type OpDef,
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

interface BatchProductKind {
  /** The attributes that hold the dtypes of `x`, `y` and the output. */
  readonly types: readonly [string, string, string];
  readonly broadcasts: boolean;
}

/** The flags take the adjoint: they transpose and conjugate. */
function batchProductOp(name: string, { types, broadcasts }: BatchProductKind): OpDef {
  const typeAttrs: AttrSpecs = Object.fromEntries(types.map((type) => [type, attr.type(NUMBERS)]));
  return defineOp(name, {
    inputs: { x: types[0], y: types[1] },
    outputs: { output: types[2] },
    attrs: {
      ...typeAttrs,
      adj_x: attr.bool(false),
      adj_y: attr.bool(false),
      grad_x: attr.bool(false),
      grad_y: attr.bool(false),
    },
    shapes({ x, y }, { adj_x, adj_y }) {
      requireMinRank(x, 2);
      requireMinRank(y, 2);
      if (!broadcasts) mergeDims(x.shape.slice(0, -2), y.shape.slice(0, -2), 'the batch shapes');
      return [productShape(x, y, adj_x, adj_y)];
    },
    lower(p, inputs, attrs) {
      const { adj_x, adj_y } = attrs;
      const result = (attrs as Readonly<Record<string, unknown>>)[types[2]] as DType;
      const [x, y] = [inputs.x, inputs.y].map((each) => p.cast(each, isHalf(result) ? 'float32' : result));
      return [p.matmul(adj_x ? p.conj(x) : x, adj_y ? p.conj(y) : y, adj_x, adj_y)];
    },
    gradient(g, { inputs, attrs, dy }) {
      const [x, y] = [inputs.x, inputs.y].map((each) => g.cast(each, dy.dtype));
      const product: Product = (a, b, adj_x, adj_y) => g.op('BatchMatMulV2', [a, b], { adj_x, adj_y });
      const [byX, byY] = productGradients(product, [x, y, dy], attrs.adj_x, attrs.adj_y);
      // For a matrix that the whole batch shares, one tall product does the work of a product per item and their sum.
      const tall = (batch: Handle): Handle => g.reshape(batch, [g.extent(batch, 0, -1), g.dim(batch, -1)]);
      const byShared = (): Handle => productGradients(product, [tall(x), y, tall(dy)], false, attrs.adj_y)[1]();
      const isShared = y.shape?.length === 2 && !attrs.adj_x;
      return {
        x: () => g.cast(g.sumTo(byX(), x), inputs.x.dtype),
        y: () => g.cast(isShared ? byShared() : g.sumTo(byY(), y), inputs.y.dtype),
      };
    },
  });
}

export const BatchMatMul = batchProductOp('BatchMatMul', { types: ['T', 'T', 'T'], broadcasts: false });
export const BatchMatMulV2 = batchProductOp('BatchMatMulV2', { types: ['T', 'T', 'T'], broadcasts: true });
export const BatchMatMulV3 = batchProductOp('BatchMatMulV3', { types: ['Ta', 'Tb', 'Tout'], broadcasts: true });
