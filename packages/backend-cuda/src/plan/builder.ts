import { createHash } from 'node:crypto';
import type { DType } from '@haft/core';
import { dtypeSize } from '@haft/core/internal';
import { PRELUDE } from '../kernels/prelude.js';
import { cType } from '../kernels/scalar.js';
import { type Lines, render } from '../kernels/text.js';
import type { Command, KernelSource, Span, Target } from './types.js';

const DEFAULT_BLOCK_SIZE = 256;
const WIDE_INDICES_FROM = 2 ** 30;
const PRELUDE_HASH = createHash('sha256').update(PRELUDE);

export type Named<T> = Readonly<Record<string, T>>;

/**
 * A kernel and one launch of it. Sizes are parameters rather than literals, so that one compiled kernel serves many
 * shapes. The body sees each name below, the signed type `Index`, and `thread`, its number in the whole grid.
 */
export interface KernelRequest {
  readonly family: string;
  readonly types?: Named<DType>;
  readonly reads?: Named<Span>;
  readonly writes: Named<Span>;
  readonly sizes: Named<number>;
  /** The grid has at least this many. */
  readonly threads: number;
  readonly blockSize?: number;
  /** Whether what it writes may lie over what it reads. */
  readonly mayAlias?: boolean;
  readonly body: Lines;
}

function sourceOf(request: KernelRequest, blockSize: number, isWide: boolean): KernelSource {
  const { family, types = {}, reads = {}, writes, sizes, body } = request;
  const index = isWide ? 'long long' : 'int';
  const pointer = request.mayAlias ? '*' : '* __restrict__';
  const parameters = [
    ...Object.entries(reads).map(([name, { dtype }]) => `const ${cType(dtype)}${pointer} ${name}`),
    ...Object.entries(writes).map(([name, { dtype }]) => `${cType(dtype)}${pointer} ${name}`),
    ...Object.keys(sizes).map((name) => `const ${index} ${name}`),
  ];
  const definition = render([
    `(${parameters.join(', ')}) {`,
    `typedef ${index} Index;`,
    Object.entries(types).map(([name, dtype]) => `typedef ${cType(dtype)} ${name};`),
    `const Index thread = (Index)blockIdx.x * ${blockSize} + (Index)threadIdx.x;`,
    body,
    '}',
  ]);
  const name = `${family}_${PRELUDE_HASH.copy().update(definition).digest('hex').slice(0, 20)}`;
  return { family, name, code: `extern "C" __global__ void __launch_bounds__(${blockSize}) ${name}${definition}` };
}

/** Collects the commands of a plan. */
export class PlanBuilder {
  readonly commands: Command[] = [];

  constructor(readonly target: Target) {}

  /** Arena memory, which lasts from the first command that names it to the last. */
  scratch(dtype: DType, count: number): Span {
    return { value: { byteLength: count * dtypeSize(dtype) }, dtype };
  }

  add(command: Command): void {
    this.commands.push(command);
  }

  launch(request: KernelRequest): void {
    const { threads, blockSize = DEFAULT_BLOCK_SIZE } = request;
    if (threads === 0) return;
    const pointers = [...Object.values(request.reads ?? {}), ...Object.values(request.writes)];
    const sizes = Object.values(request.sizes);
    const extents = pointers.map(({ value, dtype }) => value.byteLength / dtypeSize(dtype));
    const largest = Math.max(threads, ...extents, ...sizes.map(Math.abs));
    const kernel = sourceOf(request, blockSize, largest >= (this.target.wideIndicesFrom ?? WIDE_INDICES_FROM));
    this.add({ kind: 'launch', kernel, blocks: Math.ceil(threads / blockSize), blockSize, pointers, sizes });
  }
}
