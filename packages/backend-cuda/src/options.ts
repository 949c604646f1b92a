import { inspect } from 'node:util';
import { invalidArgument } from '@haft/core/internal';

/** The options of `cuda`. */
export interface CudaOptions {
  /** Which GPU, in the driver's order after `CUDA_VISIBLE_DEVICES`. The default is 0. */
  readonly index?: number;
  /** The most bytes that the device takes for tensors and scratch. By default it may grow to all that is free. */
  readonly memoryLimit?: number;
  /** Lets float32 products and convolutions round their operands to 10 bits, for tensor cores. The default is false. */
  readonly tf32?: boolean;
}

function refuse(name: string, expectation: string, value: unknown): never {
  throw invalidArgument(`cuda: ${name} must be ${expectation}, not ${inspect(value)}.`);
}

export function checkOptions(options: CudaOptions): Required<CudaOptions> {
  if (typeof options !== 'object' || options === null) refuse('the options', 'an object like { index: 1 }', options);
  const { index = 0, memoryLimit = Infinity, tf32 = false, ...others } = options;
  for (const name of Object.keys(others)) refuse('an option', 'index, memoryLimit or tf32', name);
  if (!Number.isInteger(index) || index < 0) refuse('index', 'a whole number from 0', index);
  if (typeof memoryLimit !== 'number' || !(memoryLimit > 0)) refuse('memoryLimit', 'a number of bytes', memoryLimit);
  if (typeof tf32 !== 'boolean') refuse('tf32', 'true or false', tf32);
  return { index, memoryLimit, tf32 };
}
