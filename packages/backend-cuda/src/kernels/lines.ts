// Primitives that work along the middle axis of `[outer, n, inner]`.
//
// A team, of one thread or one warp, takes one part of one line. Where there are several parts, their results form
// shorter lines for another pass. The split depends only on the shape, so a result is the same in every run.

import type { PrimitiveParams } from '@haft/compiler';
import type { Reduction } from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import type { KernelRequest, PlanBuilder } from '../plan/builder.js';
import type { Span } from '../plan/types.js';
import { ALL_LANES, type Emitter, WARP } from './emitter.js';
import { beats, expression, identity } from './scalar.js';
import type { Lines } from './text.js';

/** About as many as the largest GPUs run at once. */
const BUSY_THREADS = 2 ** 18;
/** A lane takes enough elements to pay for its team, and few enough to keep a sum accurate. */
const MIN_PER_LANE = 16;
const MAX_PER_LANE = 512;

interface Split {
  readonly lanes: number;
  /** The shape of the parts' results. */
  readonly partial: readonly [outer: number, parts: number, inner: number];
  readonly grid: Pick<KernelRequest, 'sizes' | 'threads'>;
  /** Declares `team`, `lane`, and the part from `begin` to `end`, whose element `j` is at `line + j * inner`. */
  readonly opening: string;
}

function split([outer, n, inner]: Shape): Split {
  // Single threads read neighbouring addresses only if `inner` is wide. That matters little to what fits in cache.
  const lanes = n >= WARP && (inner < 8 || outer * n * inner <= BUSY_THREADS) ? WARP : 1;
  const toKeepBusy = Math.min(Math.ceil(BUSY_THREADS / (outer * inner * lanes)), Math.floor(n / lanes / MIN_PER_LANE));
  const wanted = Math.max(1, toKeepBusy, Math.ceil(n / lanes / MAX_PER_LANE));
  const chunk = Math.max(1, Math.ceil(n / wanted / lanes)) * lanes;
  const parts = Math.max(1, Math.ceil(n / chunk));
  const teams = outer * parts * inner;
  const opening = `
    const Index team = thread / ${lanes};
    if (team >= teams) return;
    const int lane = thread % ${lanes};
    Index rest = team;
    const Index i = take(rest, inner);
    const Index begin = take(rest, parts) * chunk;
    const Index end = lesser(begin + chunk, n);
    const Index line = rest * n * inner + i;`;
  const grid = { sizes: { teams, n, inner, parts, chunk }, threads: teams * lanes };
  return { lanes, partial: [outer, parts, inner], grid, opening };
}

/** Leaves in every lane's `total` the combination of the whole warp's. */
export function combineAcrossWarp(combine: Reduction, dtype: DType): Lines {
  return `
    #pragma unroll
    for (int distance = ${WARP / 2}; distance > 0; distance /= 2) {
      const T other = (T)__shfl_xor_sync(${ALL_LANES}, total, distance);
      total = ${expression(combine, dtype, ['total', 'other'])};
    }`;
}

function reduceParts(plan: PlanBuilder, combine: Reduction, { lanes, grid, opening }: Split, x: Span, y: Span): void {
  plan.launch({
    family: 'reduce',
    types: { T: x.dtype },
    reads: { x },
    writes: { y },
    ...grid,
    body: [
      opening,
      `T total = ${identity(combine, x.dtype)};
      #pragma unroll 8
      for (Index j = begin + lane; j < end; j += ${lanes}) {
        const T next = x[line + j * inner];
        total = ${expression(combine, x.dtype, ['total', 'next'])};
      }`,
      lanes > 1 && combineAcrossWarp(combine, x.dtype),
      'if (lane == 0) y[team] = total;',
    ],
  });
}

function reduceLines(plan: PlanBuilder, combine: Reduction, shape: Shape, x: Span, result: Span): void {
  const how = split(shape);
  const isLast = how.partial[1] === 1;
  const totals = isLast ? result : plan.scratch(x.dtype, how.grid.sizes.teams);
  reduceParts(plan, combine, how, x, totals);
  if (!isLast) reduceLines(plan, combine, how.partial, totals, result);
}

export const reduce: Emitter<'reduce'> = (plan, node, [x], result) => {
  reduceLines(plan, node.params.combine, node.operands[0].shape, x, result);
};

/** Writes the place of each line's first extreme. After the first pass, `places` says where each of `x` came from. */
export function findExtremes(
  plan: PlanBuilder,
  combine: 'max' | 'min',
  shape: Shape,
  reads: { x: Span; places?: Span },
  result: Span,
): void {
  const { dtype } = reads.x;
  const { lanes, partial, grid, opening } = split(shape);
  const isLast = partial[1] === 1;
  const extremes = plan.scratch(dtype, grid.sizes.teams);
  const found = isLast ? result : plan.scratch('int64', grid.sizes.teams);
  const isBetter = beats(combine, dtype, 'other', 'best');
  plan.launch({
    family: 'arg_reduce',
    types: { T: dtype },
    reads,
    writes: { extremes, found },
    ...grid,
    body: [
      opening,
      `Index place = begin;
      T best = x[line + begin * inner];
      #pragma unroll 4
      for (Index j = begin + lane; j < end; j += ${lanes}) {
        const T other = x[line + j * inner];
        if (${isBetter}) {
          best = other;
          place = j;
        }
      }`,
      lanes > 1 &&
        `for (int distance = ${WARP / 2}; distance > 0; distance /= 2) {
          const T other = (T)__shfl_xor_sync(${ALL_LANES}, best, distance);
          const Index otherPlace = __shfl_xor_sync(${ALL_LANES}, place, distance);
          if (${isBetter} || (otherPlace < place && !${beats(combine, dtype, 'best', 'other')})) {
            best = other;
            place = otherPlace;
          }
        }`,
      `if (lane != 0) return;
      extremes[team] = best;
      found[team] = ${reads.places ? 'places[line + place * inner]' : 'place'};`,
    ],
  });
  if (!isLast) findExtremes(plan, combine, partial, { x: extremes, places: found }, result);
}

export const argReduce: Emitter<'argReduce'> = (plan, node, [x], result) => {
  findExtremes(plan, node.params.combine, node.operands[0].shape, { x }, result);
};

/** Takes each lane's `own` element and the `carry` so far, and declares the totals `before` and `through` it. */
function scanStep(combine: Reduction, dtype: DType, lanes: number): string {
  const joined = (a: string, b: string): string => expression(combine, dtype, [a, b]);
  if (lanes === 1) {
    return `
      const T before = carry;
      const T through = ${joined('carry', 'own')};
      carry = through;`;
  }
  return `
    for (int distance = 1; distance < ${WARP}; distance *= 2) {
      const T other = (T)__shfl_up_sync(${ALL_LANES}, own, distance);
      if (lane >= distance) own = ${joined('other', 'own')};
    }
    const T through = ${joined('carry', 'own')};
    const T previous = (T)__shfl_up_sync(${ALL_LANES}, through, 1);
    const T before = lane == 0 ? carry : previous;
    carry = (T)__shfl_sync(${ALL_LANES}, through, ${WARP - 1});`;
}

function scanLines(plan: PlanBuilder, params: PrimitiveParams['scan'], shape: Shape, x: Span, y: Span): void {
  const { combine, exclusive, reverse } = params;
  const { dtype } = x;
  const how = split(shape);
  const reads: { x: Span; carries?: Span } = { x };
  if (how.partial[1] > 1) {
    const totals = plan.scratch(dtype, how.grid.sizes.teams);
    reads.carries = plan.scratch(dtype, how.grid.sizes.teams);
    reduceParts(plan, combine, how, x, totals);
    scanLines(plan, { ...params, exclusive: true }, how.partial, totals, reads.carries);
  }
  plan.launch({
    family: 'scan',
    types: { T: dtype },
    reads,
    writes: { y },
    sizes: { ...how.grid.sizes, exclusive: Number(exclusive), reverse: Number(reverse) },
    threads: how.grid.threads,
    body: `${how.opening}
      T carry = ${reads.carries ? 'carries[team]' : identity(combine, dtype)};
      for (Index done = 0; begin + done < end; done += ${how.lanes}) {
        const Index j = reverse ? end - 1 - done - lane : begin + done + lane;
        const bool isInside = j >= begin && j < end;
        T own = ${identity(combine, dtype)};
        if (isInside) own = x[line + j * inner];
        ${scanStep(combine, dtype, how.lanes)}
        if (isInside) y[line + j * inner] = exclusive ? before : through;
      }`,
  });
}

export const scan: Emitter<'scan'> = (plan, { params, shape }, [x], result) => {
  scanLines(plan, params, shape, x, result);
};
