// What a profile is told of each kernel.

import type { KernelReport, KernelRun } from '@haft/compiler';
import { flopsOf, type Kernel, type Load, type Region } from '@haft/compiler/internal';
import type { Shape } from '@haft/core';
import { dtypeSize, elementCount, formatShape } from '@haft/core/internal';
import type { Stopwatch } from './jobs.js';

type Description = Required<Pick<KernelRun, 'name' | 'flops' | 'bytes'>>;

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** An element that is broadcast counts once. */
function bytesLoaded({ strides, dtype }: Load, shape: Shape): number {
  return dtypeSize(dtype) * elementCount(shape.filter((_, axis) => strides[axis] !== 0));
}

function describeRegion({ shape, loads, steps, stores }: Region): Description {
  return {
    name: steps.map(({ primitive }) => primitive).join(' '),
    flops: elementCount(shape) * steps.length,
    bytes: sum(loads.map((load) => bytesLoaded(load, shape))) + sum(stores.map(({ slot }) => slot.byteLength)),
  };
}

function describeKernel(kernel: Kernel): Description {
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

const described = new WeakMap<readonly Kernel[], readonly Description[]>();

/** Kernels run one after another, so each starts when the last has ended. */
export function stopwatchFor(kernels: readonly Kernel[], report: KernelReport): Stopwatch {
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
