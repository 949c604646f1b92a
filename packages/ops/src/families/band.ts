// Bands of diagonals, and how they are packed into rows. Diagonal `d` holds the elements whose column less row is `d`.

import { linalg } from '@haft/compiler/internal';
import type { Dims, Shape } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import {
  allInts,
  type Dim,
  invalidArgument,
  type Lowering,
  type Node,
  type Operand,
  productOf,
  requireMinRank,
} from '../define/index.js';

/** To which side short diagonals are pushed: those above the main one, and then those below. */
export const ALIGNMENTS = ['LEFT_RIGHT', 'RIGHT_LEFT', 'LEFT_LEFT', 'RIGHT_RIGHT'] as const;
export type Alignment = (typeof ALIGNMENTS)[number];

/** Both ends are included. The highest diagonal is packed first. */
export interface Band {
  readonly low: number;
  readonly high: number;
}

export const MAIN_DIAGONAL: Band = { low: 0, high: 0 };

export function bandFrom([low, high = low]: readonly number[]): Band {
  if (low > high) throw invalidArgument(`k must not descend, but is [${low}, ${high}].`);
  return { low, high };
}

/** The band that `k` names, if that is known. */
export function knownBand(k: Operand): Band | undefined {
  const count = productOf(k.shape) ?? 1;
  if (k.shape.length > 1 || count < 1 || count > 2) throw invalidArgument('k must be one number or a pair.');
  const ints = allInts(k);
  return ints && bandFrom(ints);
}

/** The shape of the band of `matrix` when it is packed. A single diagonal has no axis of its own. */
export function packedShape(matrix: Operand, { low, high }: Band): Dims {
  requireMinRank(matrix, 2);
  const [rows, columns] = matrix.shape.slice(-2);
  for (const d of [low, high]) {
    if (d !== 0 && (d <= -(rows ?? Infinity) || d >= (columns ?? Infinity))) {
      throw invalidArgument(`a matrix of ${rows ?? '?'} rows and ${columns ?? '?'} columns has no diagonal ${d}.`);
    }
  }
  const isKnown = rows !== null && columns !== null;
  const longest: Dim = isKnown ? Math.min(rows + Math.min(high, 0), columns - Math.max(low, 0)) : null;
  return [...matrix.shape.slice(0, -2), ...(low === high ? [] : [high - low + 1]), longest];
}

/** For each diagonal in `d`: its length, and where it starts in a packed row of `longest` elements. */
function placement(p: Lowering, d: Node, matrix: Shape, longest: number, align: Alignment): [Node, Node] {
  const [rows, columns] = matrix.slice(-2);
  const length = p.min(p.add(p.min(d, 0), rows), p.sub(columns, p.max(d, 0)));
  const [above, below] = align
    .split('_')
    .map((side) => (side === 'LEFT' ? p.scalar(0, 'int64') : p.sub(longest, length)));
  return [length, p.select(p.less(d, 0), below, above)];
}

/** Reads `source` at `positions`, which count through its axes after the first `batchRank`. */
function pick(p: Lowering, source: Node, batchRank: number, positions: Node): Node {
  const flat = [...source.shape.slice(0, batchRank), elementCount(source.shape.slice(batchRank))];
  return p.gather(p.reshape(source, flat), positions, batchRank);
}

/** Packs a band of `matrix` into `shape`. */
export function readBand(p: Lowering, matrix: Node, band: Band, shape: Shape, align: Alignment, padding: Node): Node {
  const grid = [band.high - band.low + 1, shape[shape.length - 1]];
  const d = p.sub(band.high, p.iota(grid, 0, 'int64'));
  const [length, start] = placement(p, d, matrix.shape, grid[1], align);
  const step = p.sub(p.iota(grid, 1, 'int64'), start);
  const [row, column] = [p.sub(step, p.min(d, 0)), p.add(step, p.max(d, 0))];
  const last = matrix.shape.length - 1;
  const picked = pick(p, matrix, last - 1, p.add(p.mul(row, matrix.shape[last]), column));
  const isInside = p.and(p.greaterEqual(step, 0), p.less(step, length));
  return p.reshape(p.select(isInside, picked, padding), shape);
}

export function isInBand(p: Lowering, shape: Shape, { low, high }: Band): Node {
  const d = linalg.diagonalNumbers(p, shape);
  return p.and(p.greaterEqual(d, low), p.lessEqual(d, high));
}

/** `matrix` with a band replaced by the packed `diagonals`. */
export function writeBand(p: Lowering, matrix: Node, band: Band, diagonals: Node, align: Alignment): Node {
  const grid = matrix.shape.slice(-2);
  const longest = diagonals.shape[diagonals.shape.length - 1];
  const d = linalg.diagonalNumbers(p, grid);
  const [, start] = placement(p, d, grid, longest, align);
  const step = p.min(p.iota(grid, 0, 'int64'), p.iota(grid, 1, 'int64'));
  const positions = p.add(p.mul(p.sub(band.high, d), longest), p.add(start, step));
  return p.select(isInBand(p, grid, band), pick(p, diagonals, matrix.shape.length - 2, positions), matrix);
}
