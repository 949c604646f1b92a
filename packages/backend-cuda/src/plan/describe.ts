import type { KernelRun } from '@haft/compiler';
import { dtypeSize, formatShape } from '@haft/core/internal';
import type { Command } from './types.js';

const LIBRARY_CALLS = { copy: 'memcpy', product: 'cublas', convolution: 'cudnn' } as const;

/** For a profile: what a command is, and the element count of each value that it touches. */
export function describeCommand(command: Command): Pick<KernelRun, 'name' | 'flops' | 'bytes'> {
  const hasWorkspace = command.kind === 'product' || command.kind === 'convolution';
  const spans = hasWorkspace ? command.pointers.slice(0, -1) : command.pointers;
  const bytes = spans.reduce((total, { value }) => total + value.byteLength, 0);
  const title = command.kind === 'launch' ? command.kernel.family : LIBRARY_CALLS[command.kind];
  if (command.kind !== 'product') {
    return {
      name: `${title} ${formatShape(spans.map(({ value, dtype }) => value.byteLength / dtypeSize(dtype)))}`,
      bytes,
    };
  }
  const flops = command.sizes.reduce((product, size) => product * size, 2);
  return { name: `${title} ${formatShape(command.sizes)}`, flops, bytes };
}
