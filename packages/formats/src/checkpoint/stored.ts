// What the two formats have in common: a tensor is pieces, each of which gives its elements in order.

import type { TensorType } from '@haft/core';
import { isOpaque, unimplemented } from '@haft/core/internal';
import { findDType, type Proto, toDType, toShape } from '../proto/index.js';
import type { Box } from './slices.js';

/** Whole elements: little-endian bytes, or strings. They may be overwritten once the call has returned. */
export type Elements = Uint8Array | Uint8Array[];

/** Passes exactly the piece's elements to `consume`, or throws. */
export type PieceReader = (consume: (elements: Elements) => void) => Promise<void>;

export interface Piece {
  readonly box: Box;
  /** Checks that the file is large enough for the piece, so that memory can be allocated for it. */
  locate(): Promise<PieceReader>;
}

export interface StoredTensor {
  /** Undefined if Haft lacks the dtype, and then `pieces` throws. */
  readonly type: TensorType | undefined;
  pieces(): Piece[];
}

export type Catalog = ReadonlyMap<string, StoredTensor>;

export function storedTensor(
  dataType: number,
  shapeProto: Proto<'TensorShapeProto'> | undefined,
  subject: string,
  piecesOf: (type: TensorType) => Piece[],
): StoredTensor {
  const shape = Object.freeze(toShape(shapeProto, subject));
  const dtype = findDType(dataType);
  return {
    type: dtype && Object.freeze({ dtype, shape }),
    pieces() {
      const type = { dtype: toDType(dataType, subject), shape };
      if (isOpaque(type.dtype)) throw unimplemented(`${subject} is a ${type.dtype}, which only TensorFlow can read.`);
      return piecesOf(type);
    },
  };
}
