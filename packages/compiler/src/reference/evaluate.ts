// The table from primitives to their reference kernels.

import { type HostTensor, StatusError, type TensorType } from '@haft/core';
import { allocateHost, elementCount, viewAs } from '@haft/core/internal';
import { BINARY, COMPARISON, type Primitive, UNARY } from '../primitives.js';
import type { Node, NodeOf } from '../program.js';
import { cast } from './cast.js';
import { conv, convFilterGrad, convInputGrad } from './conv.js';
import { binary, compare, unary } from './elementwise.js';
import { cholesky, lu, qr, triangularSolve } from './factorise.js';
import { fft } from './fft.js';
import { iota, philox } from './generate.js';
import { elementsOf, type ReferenceKernel } from './kernel.js';
import { matmul } from './matmul.js';
import { concat, gather, pad, scatter, select, view } from './move.js';
import { avgPool, avgPoolGrad, maxPool, maxPoolGrad, maxPoolSelect } from './pool.js';
import { argReduce, argSort, reduce, scan } from './reduce.js';
import { eigh, svd } from './spectral.js';

/** The primitives that make new bytes. */
type Computed = Exclude<Primitive, 'input' | 'constant' | 'reshape'>;

function family<P extends Primitive>(members: readonly P[], kernel: ReferenceKernel<P>): Record<P, ReferenceKernel<P>> {
  return Object.fromEntries(members.map((member) => [member, kernel])) as Record<P, ReferenceKernel<P>>;
}

function check({ params }: NodeOf<'check'>, [failed, witness]: readonly HostTensor[]): void {
  const first = (failed.data as Uint8Array).findIndex((flag) => flag !== 0);
  if (first < 0) return;
  throw new StatusError(params.code, params.message.replaceAll('{}', String(elementsOf(witness)[first])));
}

const KERNELS: { readonly [P in Computed]: ReferenceKernel<P> } = {
  ...family(UNARY, unary),
  ...family(BINARY, binary),
  ...family(COMPARISON, compare),
  iota,
  select,
  cast,
  view,
  pad,
  concat,
  gather,
  scatter,
  reduce,
  argReduce,
  scan,
  argSort,
  matmul,
  conv,
  convInputGrad,
  convFilterGrad,
  maxPool,
  maxPoolGrad,
  maxPoolSelect,
  avgPool,
  avgPoolGrad,
  fft,
  cholesky,
  lu,
  triangularSolve,
  qr,
  eigh,
  svd,
  philox,
  check,
};

function compute<P extends Computed>(node: NodeOf<P>, operands: readonly HostTensor[]): HostTensor {
  const result = allocateHost(node);
  if (elementCount(node.shape) > 0 || node.primitive === 'check') KERNELS[node.primitive](node, operands, result);
  return result;
}

/** The same bytes under another type. */
export function reinterpret(tensor: HostTensor, { dtype, shape }: TensorType): HostTensor {
  const { data } = tensor;
  return { dtype, shape, data: dtype === tensor.dtype || Array.isArray(data) ? data : viewAs(data, dtype) };
}

/** The value of any node but an `input`. It may share memory with an operand or a constant, so it must not be changed. */
export function evaluate(node: Node, operands: readonly HostTensor[]): HostTensor {
  switch (node.primitive) {
    case 'input':
      throw new StatusError('INTERNAL', `Input ${node.params.index} has no value outside a run of its program.`);
    case 'constant':
      return node.params.tensor;
    case 'reshape':
      return reinterpret(operands[0], node);
    default:
      return compute<Computed>(node, operands);
  }
}
