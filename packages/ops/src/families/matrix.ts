// Bands and diagonals of batched matrices.

import { linalg } from '@haft/compiler/internal';
import type { Dims } from '@haft/core';
import { elementCount, failedPrecondition } from '@haft/core/internal';
import {
  attr,
  defineOp,
  freeDims,
  type Handle,
  INDICES,
  INEXACT,
  invalidArgument,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  type OpBuilder,
  type OpDef,
  type Operand,
  REALS,
  requireMinRank,
  requireRank,
  singleInt,
} from '../define/index.js';
import {
  ALIGNMENTS,
  type Alignment,
  type Band,
  bandFrom,
  isInBand,
  knownBand,
  MAIN_DIAGONAL,
  packedShape,
  readBand,
  writeBand,
} from './band.js';

/** A negative count keeps the whole of that triangle. */
export const MatrixBandPart = defineOp('MatrixBandPart', {
  inputs: { input: 'T', num_lower: 'Tindex', num_upper: 'Tindex' },
  outputs: { band: 'T' },
  attrs: { T: attr.type(), Tindex: attr.index('int64') },
  shapes({ input, num_lower, num_upper }) {
    requireMinRank(input, 2);
    const [rows, columns] = input.shape.slice(-2);
    for (const [count, limit, what] of [[num_lower, rows, 'rows'] as const, [num_upper, columns, 'columns'] as const]) {
      requireRank(count, 0);
      const value = singleInt(count) ?? 0;
      if (value > (limit ?? Infinity))
        throw invalidArgument(`${count.name} is ${value}, but there are ${limit} ${what}.`);
    }
    return [input.shape];
  },
  keepsHalves: true,
  lower(p, { input, num_lower, num_upper }) {
    const [below, above] = [p.int(num_lower), p.int(num_upper)];
    const [rows, columns] = input.shape.slice(-2);
    const band = { low: -(below < 0 ? rows : below), high: above < 0 ? columns : above };
    return [p.select(isInBand(p, input.shape, band), input, p.zeros([], input.dtype))];
  },
  gradient: (g, { inputs: { num_lower, num_upper }, dy }) => ({
    input: g.op('MatrixBandPart', [dy, num_lower, num_upper]),
  }),
});

/** The V2 ops have no `align`, and push every diagonal to the left. */
function bandAttrs(version: 2 | 3): { T: ReturnType<typeof attr.type> } {
  return { T: attr.type(), ...(version === 3 && { align: attr.oneOf(ALIGNMENTS, 'RIGHT_LEFT') }) };
}

function alignmentOf(attrs: object): Alignment {
  return (attrs as { align?: Alignment }).align ?? 'LEFT_LEFT';
}

function bandOf(g: OpBuilder, matrix: Handle, k: Handle, attrs: object): Handle {
  return g.op('MatrixDiagPartV3', [matrix, k, g.scalar(0, matrix.dtype)], { align: alignmentOf(attrs) });
}

function withBand(g: OpBuilder, matrix: Handle, diagonals: Handle, k: Handle, attrs: object): Handle {
  return g.op('MatrixSetDiagV3', [matrix, diagonals, k], { align: alignmentOf(attrs) });
}

/** The sizes of the matrix that holds the band. Those given as -1 are the least that do, and equal if both are. */
function matrixSizes(length: number, { low, high }: Band, rows: number, columns: number): Dims {
  const [leastRows, leastColumns] = [length - Math.min(high, 0), length + Math.max(low, 0)];
  const side = Math.max(leastRows, leastColumns);
  if (rows === -1 && columns === -1) return [side, side];
  const [m, n] = [rows === -1 ? leastRows : rows, columns === -1 ? leastColumns : columns];
  if (m < leastRows || n < leastColumns || (m > leastRows && n > leastColumns)) {
    const needed = `${leastRows} rows and ${leastColumns} columns, and more of at most one of them`;
    throw invalidArgument(`the diagonals need ${needed}, not ${m} and ${n}.`);
  }
  return [m, n];
}

function diagOp(version: 2 | 3): OpDef {
  return defineOp(`MatrixDiagV${version}`, {
    inputs: { diagonal: 'T', k: 'int32', num_rows: 'int32', num_cols: 'int32', padding_value: 'T' },
    outputs: { output: 'T' },
    attrs: bandAttrs(version),
    shapes({ diagonal, k, num_rows, num_cols, padding_value }) {
      for (const scalar of [num_rows, num_cols, padding_value]) requireRank(scalar, 0);
      const band = knownBand(k);
      if (band === undefined) return [null];
      const bandRank = band.low === band.high ? 1 : 2;
      requireMinRank(diagonal, bandRank);
      const [length, count] = diagonal.shape.toReversed();
      if (bandRank === 2) mergeDim(count, band.high - band.low + 1, 'the numbers of diagonals given and in k');
      const [rows, columns] = [singleInt(num_rows), singleInt(num_cols)];
      const isKnown = length !== null && rows !== null && columns !== null;
      const sizes = isKnown ? matrixSizes(length, band, rows, columns) : freeDims(2);
      return [[...diagonal.shape.slice(0, -bandRank), ...sizes]];
    },
    keepsHalves: true,
    lower: (p, { diagonal, k, padding_value }, attrs, [shape]) => [
      writeBand(p, p.broadcastTo(padding_value, shape), bandFrom(p.ints(k)), diagonal, alignmentOf(attrs)),
    ],
    gradient: (g, { inputs: { k }, attrs, dy }) => ({ diagonal: bandOf(g, dy, k, attrs) }),
  });
}

function diagPartOp(version: 2 | 3): OpDef {
  return defineOp(`MatrixDiagPartV${version}`, {
    inputs: { input: 'T', k: 'int32', padding_value: 'T' },
    outputs: { diagonal: 'T' },
    attrs: bandAttrs(version),
    shapes({ input, k, padding_value }) {
      requireRank(padding_value, 0);
      const band = knownBand(k);
      return [band ? packedShape(input, band) : null];
    },
    keepsHalves: true,
    lower: (p, { input, k, padding_value }, attrs, [shape]) => [
      readBand(p, input, bandFrom(p.ints(k)), shape, alignmentOf(attrs), padding_value),
    ],
    gradient: (g, { inputs: { input, k }, attrs, dy }) => ({ input: withBand(g, g.zerosLike(input), dy, k, attrs) }),
  });
}

function replacedShape(input: Operand, diagonal: Operand, band: Band | undefined): Dims {
  if (band) mergeDims(packedShape(input, band), diagonal.shape, 'the shapes of the band and of diagonal');
  return input.shape;
}

function setDiagOp(version: 2 | 3): OpDef {
  return defineOp(`MatrixSetDiagV${version}`, {
    inputs: { input: 'T', diagonal: 'T', k: 'int32' },
    outputs: { output: 'T' },
    attrs: bandAttrs(version),
    shapes: ({ input, diagonal, k }) => [replacedShape(input, diagonal, knownBand(k))],
    keepsHalves: true,
    lower: (p, { input, diagonal, k }, attrs) => [
      writeBand(p, input, bandFrom(p.ints(k)), diagonal, alignmentOf(attrs)),
    ],
    gradient: (g, { inputs: { diagonal, k }, attrs, dy }) => ({
      input: () => withBand(g, dy, g.zerosLike(diagonal), k, attrs),
      diagonal: () => bandOf(g, dy, k, attrs),
    }),
  });
}

export const MatrixDiagV2 = diagOp(2);
export const MatrixDiagV3 = diagOp(3);
export const MatrixDiagPartV2 = diagPartOp(2);
export const MatrixDiagPartV3 = diagPartOp(3);
export const MatrixSetDiagV2 = setDiagOp(2);
export const MatrixSetDiagV3 = setDiagOp(3);

function diagonalMatrix(p: Lowering, diagonal: Node): Node {
  const shape = [...diagonal.shape, ...diagonal.shape.slice(-1)];
  return p.select(
    isInBand(p, shape, MAIN_DIAGONAL),
    p.reshape(diagonal, shape.with(-1, 1)),
    p.zeros([], diagonal.dtype),
  );
}

export const MatrixDiag = defineOp('MatrixDiag', {
  inputs: { diagonal: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type() },
  shapes({ diagonal }) {
    requireMinRank(diagonal, 1);
    return [[...diagonal.shape, ...diagonal.shape.slice(-1)]];
  },
  keepsHalves: true,
  lower: (p, { diagonal }) => [diagonalMatrix(p, diagonal)],
  gradient: (g, { dy }) => ({ diagonal: g.op('MatrixDiagPart', [dy]) }),
  gradientIgnoresInputs: true,
});

export const MatrixDiagPart = defineOp('MatrixDiagPart', {
  inputs: { input: 'T' },
  outputs: { diagonal: 'T' },
  attrs: { T: attr.type() },
  shapes: ({ input }) => [packedShape(input, MAIN_DIAGONAL)],
  keepsHalves: true,
  lower: (p, { input }) => [linalg.diagonal(p, input)],
  gradient: (g, { inputs: { input }, dy }) => ({ input: g.op('MatrixSetDiag', [g.zerosLike(input), dy]) }),
});

export const MatrixSetDiag = defineOp('MatrixSetDiag', {
  inputs: { input: 'T', diagonal: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type() },
  shapes: ({ input, diagonal }) => [replacedShape(input, diagonal, MAIN_DIAGONAL)],
  keepsHalves: true,
  lower: (p, { input, diagonal }) => [writeBand(p, input, MAIN_DIAGONAL, diagonal, 'LEFT_LEFT')],
  gradient: (g, { inputs: { diagonal }, dy }) => ({
    input: () => g.op('MatrixSetDiag', [dy, g.zerosLike(diagonal)]),
    diagonal: () => g.op('MatrixDiagPart', [dy]),
  }),
});

/** Has no batch: the result has every axis twice. */
export const Diag = defineOp('Diag', {
  inputs: { diagonal: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type([...INEXACT, ...INDICES]) },
  shapes({ diagonal }) {
    requireMinRank(diagonal, 1);
    return [[...diagonal.shape, ...diagonal.shape]];
  },
  keepsHalves: true,
  lower: (p, { diagonal }, _, [shape]) => [
    p.reshape(diagonalMatrix(p, p.reshape(diagonal, [elementCount(diagonal.shape)])), shape),
  ],
  gradient: (g, { dy }) => ({ diagonal: g.op('DiagPart', [dy]) }),
  gradientIgnoresInputs: true,
});

export const DiagPart = defineOp('DiagPart', {
  inputs: { input: 'T' },
  outputs: { diagonal: 'T' },
  attrs: { T: attr.type([...INEXACT, ...INDICES]) },
  shapes({ input }) {
    requireMinRank(input, 2);
    const half = Math.floor(input.shape.length / 2);
    return [mergeDims(input.shape.slice(0, half), input.shape.slice(half), 'the two halves of the shape')];
  },
  keepsHalves: true,
  lower(p, { input }, _, [shape]) {
    const side = elementCount(shape);
    return [p.reshape(linalg.diagonal(p, p.reshape(input, [side, side])), shape)];
  },
  gradient: (g, { dy }) => ({ input: g.op('Diag', [dy]) }),
  gradientIgnoresInputs: true,
});

export const Cross = defineOp('Cross', {
  inputs: { a: 'T', b: 'T' },
  outputs: { product: 'T' },
  attrs: { T: attr.type(REALS) },
  shapes({ a, b }) {
    requireMinRank(a, 1);
    const shape = mergeDims(a.shape, b.shape);
    const length = shape[shape.length - 1] ?? 3;
    if (length !== 3) throw failedPrecondition(`the last axis must have 3 elements, not ${length}.`);
    return [shape];
  },
  lower(p, { a, b }) {
    const last = a.shape.length - 1;
    const term = (i: number, j: number): Node => p.mul(p.sliceAxis(a, last, i % 3, 1), p.sliceAxis(b, last, j % 3, 1));
    const components = [1, 2, 3].map((i) => p.sub(term(i, i + 1), term(i + 1, i)));
    return [p.concat(components, last)];
  },
  gradient: (g, { inputs: { a, b }, dy }) => ({ a: () => g.op('Cross', [b, dy]), b: () => g.op('Cross', [dy, a]) }),
});
