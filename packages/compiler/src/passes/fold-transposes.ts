import { elementCount } from '@haft/core/internal';
import { compose, isDense } from '../layout.js';
import { storageOf, walkOf } from '../nodes.js';
import type { Node } from '../program.js';
import type { Rewriter } from './rewrite.js';

/** If `matrices` is some value with the last two axes swapped, that value. */
function beforeTranspose(matrices: Node, rewriter: Rewriter): Node | undefined {
  const view = storageOf(matrices);
  if (view.primitive !== 'view' || view.dtype !== matrices.dtype) return undefined;
  const [source] = view.operands;
  if (elementCount(source.shape) !== elementCount(view.shape)) return undefined;
  const [batch, rows, columns] = matrices.shape;
  const shape = [batch, columns, rows];
  const swappedBack = compose({ shape, offset: 0, strides: [rows * columns, 1, columns] }, walkOf(view));
  return swappedBack !== undefined && isDense(shape, swappedBack) ? rewriter.reshape(source, shape) : undefined;
}

/** A matrix product reads a transposed operand where it lies. */
export function foldTransposes(node: Node, rewriter: Rewriter): Node | undefined {
  if (node.primitive !== 'matmul') return undefined;
  const [a, b] = node.operands.map((operand) => beforeTranspose(operand, rewriter));
  if (a === undefined && b === undefined) return undefined;
  const params = {
    transposeA: node.params.transposeA !== (a !== undefined),
    transposeB: node.params.transposeB !== (b !== undefined),
  };
  return rewriter.emit('matmul', params, [a ?? node.operands[0], b ?? node.operands[1]], node);
}
