// What a profile is told of each kernel.

import type { KernelReport, KernelRun } from '@haft/compiler';
import { flopsOf, type Load, type Matrices, type Region, type Stage, type StageSlot } from '@haft/compiler/internal';
import type { Shape } from '@haft/core';
import { dtypeSize, elementCount, formatShape } from '@haft/core/internal';
import type { CpuKernel } from './encode.js';
import type { Stopwatch } from './jobs.js';

type Description = Required<Pick<KernelRun, 'name' | 'flops' | 'bytes'>>;

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** An element that is broadcast counts once. */
function bytesLoaded({ slot, strides, dtype }: Load<StageSlot>, shape: Shape): number {
  return 'buffer' in slot ? 0 : dtypeSize(dtype) * elementCount(shape.filter((_, axis) => strides[axis] !== 0));
}

/** A row kernel's buffers stay in cache. */
function bytesIn(slot: StageSlot): number {
  return 'buffer' in slot ? 0 : slot.byteLength;
}

function describeRegion({ shape, loads, steps, stores }: Region<StageSlot>): Description {
  return {
    name: steps.map(({ primitive }) => primitive).join(' '),
    flops: elementCount(shape) * steps.length,
    bytes: sum(loads.map((load) => bytesLoaded(load, shape))) + sum(stores.map(({ slot }) => bytesIn(slot))),
  };
}

function describeStage(stage: Stage, rows: number): Description {
  if (stage.kind === 'region') return describeRegion(stage.region);
  if ('combine' in stage) {
    const { kind, combine, columns, x, result } = stage;
    return { name: `${kind} ${combine} ${columns}`, flops: rows * columns, bytes: bytesIn(x) + bytesIn(result) };
  }
  const { kind, a, b, result } = stage;
  const bytesOf = (matrices: Matrices): number => bytesLoaded({ ...matrices, dtype: 'float32' }, matrices.shape);
  return {
    name: `${kind} ${formatShape(a.shape.slice(-2))} ${formatShape(b.shape.slice(-2))}`,
    flops: 2 * elementCount(a.shape) * b.shape[b.shape.length - 1],
    bytes: sum([a, b, result].map(bytesOf)),
  };
}

function describeKernel(kernel: CpuKernel): Description {
  if (kernel.kind === 'rows') {
    const stages = kernel.stages.map((stage) => describeStage(stage, kernel.rows));
    return {
      name: `rows ${kernel.rows}: ${stages.map(({ name }) => name).join(', ')}`,
      flops: sum(stages.map(({ flops }) => flops)),
      bytes: sum(stages.map(({ bytes }) => bytes)),
    };
  }
  if (kernel.kind === 'region') {
    const region = describeRegion(kernel.region);
    return { ...region, name: `region ${formatShape(kernel.region.shape)} ${region.name}`.trim() };
  }
  const { node, operands, result, epilogue } = kernel;
  // An epilogue's first load and its store are the result, while that is still in cache.
  const after = epilogue && describeRegion({ ...epilogue, loads: epilogue.loads.slice(1), stores: [] });
  return {
    name: [node.primitive, ...node.operands.map(({ shape }) => formatShape(shape)), after?.name].join(' ').trim(),
    flops: flopsOf(node) + (after?.flops ?? 0),
    bytes: sum([...operands, result].map((slot) => slot.byteLength)) + (after?.bytes ?? 0),
  };
}

const described = new WeakMap<readonly CpuKernel[], readonly Description[]>();

/** Kernels run one after another, so each starts when the last has ended. */
export function stopwatchFor(kernels: readonly CpuKernel[], report: KernelReport): Stopwatch {
  const descriptions = described.get(kernels) ?? kernels.map(describeKernel);
  described.set(kernels, descriptions);
  const kernelNanos = new Float64Array(kernels.length);

  function stop(runStart: number): void {
    let start = runStart;
    for (const [index, description] of descriptions.entries()) {
      const milliseconds = kernelNanos[index] / 1e6;
      report({ ...description, start, milliseconds });
      start += milliseconds;
    }
  }

  return { kernelNanos, stop };
}
