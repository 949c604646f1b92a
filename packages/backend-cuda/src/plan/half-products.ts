// Ops widen half floats to float32 and round their results. Around a product, that is what tensor cores do themselves.

import type { Node, Program } from '@haft/compiler';
import { type Rewriter, removeDead, rewrite, storageOf } from '@haft/compiler/internal';
import type { DType } from '@haft/core';

const FIRST_ARCHITECTURE: Partial<Record<DType, number>> = { float16: 70, bfloat16: 80 };
const PRODUCTS: ReadonlySet<string> = new Set(['matmul', 'conv', 'convInputGrad', 'convFilterGrad']);

/** The half-float value that `node` is a widened, and perhaps rearranged, copy of. */
function beforeWidening(node: Node, dtype: DType, rewriter: Rewriter): Node | undefined {
  if (node.dtype !== 'float32') return undefined;
  const [source] = node.operands;
  if (node.primitive === 'cast') return source.dtype === dtype ? source : undefined;
  if (node.primitive !== 'reshape' && node.primitive !== 'view') return undefined;
  const narrow = beforeWidening(source, dtype, rewriter);
  return narrow && rewriter.add({ ...node, operands: [narrow], dtype });
}

function narrowProduct(node: Node, rewriter: Rewriter): Node | undefined {
  const { dtype } = node;
  if (node.primitive !== 'cast' || node.operands[0].dtype !== 'float32') return undefined;
  const product = storageOf(node.operands[0]);
  if (!PRODUCTS.has(product.primitive)) return undefined;
  const [a, b] = product.operands.map((operand) => beforeWidening(operand, dtype, rewriter));
  return a && b && rewriter.reshape(rewriter.add({ ...product, operands: [a, b], dtype }), node.shape);
}

/** Gives products half-float operands and results, which only this device takes. */
export function narrowProducts(program: Program, architecture: number): Program {
  const isNative = ({ dtype }: Node): boolean => architecture >= (FIRST_ARCHITECTURE[dtype] ?? Infinity);
  if (!program.nodes.some(isNative)) return program;
  return removeDead(
    rewrite(program, [(node, rewriter) => (isNative(node) ? narrowProduct(node, rewriter) : undefined)]),
  );
}
