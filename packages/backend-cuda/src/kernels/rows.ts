// A row group as one kernel. A warp or a block takes a row, and keeps it in registers from one loop to the next.

import { coalesce, type Reduction } from '@haft/compiler/internal';
import type { PlanBuilder } from '../plan/builder.js';
import type { RowGroup, RowLoop } from '../plan/row-groups.js';
import type { Span, Value } from '../plan/types.js';
import { WARP } from './emitter.js';
import { combineAcrossWarp } from './lines.js';
import { type Access, registerLines } from './loop.js';
import { cType, expression, identity } from './scalar.js';
import { type Lines, unrolled } from './text.js';

const ROWS_PER_BLOCK = 4;

/** The threads that share a row, so that each holds 16 of its elements at most. */
function lanesFor(columns: number): number {
  if (columns <= 256) return WARP;
  return columns <= 2048 ? 128 : 1024;
}

class RowKernel {
  readonly reads: Record<string, Span> = {};
  readonly writes: Record<string, Span> = {};
  readonly sizes: Record<string, number>;
  readonly lines: Lines[] = [];
  readonly lanes: number;
  /** How many elements of a row each lane holds. Those beyond the row's end are computed, but never used. */
  readonly #items: number;
  readonly #column: string;
  /** The expression for item `k` of each value that the group has made. */
  readonly #made = new Map<Value, string>();
  readonly #fetched: { readonly value: Value; readonly key: string; readonly item: string }[] = [];
  #names = 0;

  constructor(private readonly group: RowGroup) {
    this.sizes = { rows: group.rows, columns: group.columns };
    this.lanes = lanesFor(group.columns);
    this.#items = Math.ceil(group.columns / this.lanes);
    this.#column = `lane + k * ${this.lanes}`;
    this.lines.push(`
      const Index row = thread / ${this.lanes};
      if (row >= rows) return;
      const int lane = thread % ${this.lanes};`);
    for (const loop of group.loops) this.#add(loop);
  }

  #add(loop: RowLoop): void {
    const loaded = loop.loads.map((load) => this.#made.get(load.value) ?? this.#fetch(load, loop));
    const isWide = loop.isWide && loop.combine === undefined;
    const results = loop.stores.map((store) => this.#declare(store, isWide));
    if (loop.combine === undefined) {
      const work = [registerLines(loop, loaded), loop.stores.map(({ register }, i) => `${results[i]} = r${register};`)];
      this.lines.push(isWide ? unrolled(this.#items, work) : ['{', work, '}']);
    } else {
      this.lines.push('{', this.#reduce(loop.combine, loop.loads[0], loaded[0]), `${results[0]} = total;`, '}');
    }
    for (const [index, store] of loop.stores.entries()) {
      this.#made.set(store.value, results[index]);
      if (this.group.escaping.has(store.value)) this.#store(store, results[index], isWide);
    }
  }

  #declare({ dtype }: Span, isWide: boolean): string {
    const name = `v${this.#names++}`;
    this.lines.push(`${cType(dtype)} ${name}${isWide ? `[${this.#items}]` : ''};`);
    return isWide ? `${name}[k]` : name;
  }

  /** Reads the thread's share of a value from memory, once for the whole group. */
  #fetch(load: Access, { shape }: RowLoop): string {
    const walk = coalesce(shape.slice(0, -1), load);
    const step = load.strides[shape.length - 1];
    const key = `${load.dtype} ${load.offset} ${step} ${walk.shape} ${walk.strides}`;
    const known = this.#fetched.find((each) => each.value === load.value && each.key === key);
    if (known !== undefined) return known.item;

    const name = `in${this.#fetched.length}`;
    this.reads[name] = load;
    const item = this.#declare(load, step !== 0);
    this.#fetched.push({ value: load.value, key, item });
    this.lines.push('{', 'Index first = 0;', walk.shape.length > 0 && 'Index rest = row;');
    for (let axis = walk.shape.length - 1; axis >= 0; axis--) {
      const coordinate = axis === 0 ? 'rest' : `take(rest, ${this.#size(walk.shape[axis])})`;
      this.lines.push(`first += ${coordinate} * ${this.#size(walk.strides[axis])};`);
    }
    if (step === 0) {
      this.lines.push(`${item} = ${name}[first];`, '}');
      return item;
    }
    // A lane beyond the end reads the last element, so that no branch keeps the loads from overlapping.
    const column = `lesser<Index>(${this.#column}, columns - 1)${step === 1 ? '' : ` * ${this.#size(step)}`}`;
    this.lines.push(unrolled(this.#items, `${item} = ${name}[first + ${column}];`), '}');
    return item;
  }

  #size(value: number): string {
    const name = `size${this.#names++}`;
    this.sizes[name] = value;
    return name;
  }

  /** Leaves the row's `total` in every lane. */
  #reduce(combine: Reduction, { dtype }: Span, item: string): Lines {
    const add = (next: string): string => `total = ${expression(combine, dtype, ['total', next])};`;
    const warps = this.lanes / WARP;
    return [
      `typedef ${cType(dtype)} T;`,
      `T total = ${identity(combine, dtype)};`,
      unrolled(this.#items, `if (${this.#column} < columns) ${add(item)}`),
      combineAcrossWarp(combine, dtype),
      warps > 1 &&
        `__shared__ T totals[${warps}];
        if (lane % ${WARP} == 0) totals[lane / ${WARP}] = total;
        __syncthreads();
        total = totals[0];
        for (int warp = 1; warp < ${warps}; warp++) ${add('totals[warp]')}`,
    ];
  }

  #store(span: Span, item: string, isWide: boolean): void {
    const name = `out${this.#names++}`;
    this.writes[name] = span;
    const wide = `if (${this.#column} < columns) ${name}[row * columns + ${this.#column}] = ${item};`;
    this.lines.push(isWide ? unrolled(this.#items, wide) : `if (lane == 0) ${name}[row] = ${item};`);
  }
}

export function rowKernel(plan: PlanBuilder, group: RowGroup): void {
  const { reads, writes, sizes, lanes, lines } = new RowKernel(group);
  const blockSize = lanes === WARP ? WARP * ROWS_PER_BLOCK : lanes;
  plan.launch({ family: 'rows', reads, writes, sizes, threads: group.rows * lanes, blockSize, body: lines });
}
