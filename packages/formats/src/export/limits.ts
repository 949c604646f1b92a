import type { TensorType } from '@haft/core';
import { StatusError } from '@haft/core';
import { byteLength } from '@haft/core/internal';

/** Parsers of protocol buffers refuse a larger message. A little is left for the nodes. */
const MOST_CONSTANT_BYTES = 2 ** 31 - 2 ** 24;

/** Throws unless one graph can hold these constants. */
export function checkFitsInGraph(constants: readonly TensorType[], advice: string): void {
  const bytes = constants.reduce((total, constant) => total + byteLength(constant), 0);
  if (bytes <= MOST_CONSTANT_BYTES) return;
  throw new StatusError('RESOURCE_EXHAUSTED', `its constants take ${bytes} bytes, and a graph holds 2 GiB. ${advice}`);
}
