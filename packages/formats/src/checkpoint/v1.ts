// The V1 format. Each file is a table from slices to their elements; its empty key lists the slices that it holds.

import type { TensorType } from '@haft/core';
import { sameShape } from '@haft/core/internal';
import { dataLoss } from '../io/errors.js';
import { withFile } from '../io/read.js';
import { decodeProto, type Proto, toShape } from '../proto/index.js';
import { sliceKey } from './slice-key.js';
import { toBox } from './slices.js';
import { type Catalog, type Piece, type StoredTensor, storedTensor } from './stored.js';
import { readWhole, Table } from './table/reader.js';
import { v1Reader } from './v1-values.js';

/** What one file holds of one tensor. */
interface Share {
  readonly path: string;
  readonly table: Table;
  readonly meta: Proto<'SavedSliceMeta'>;
  readonly subject: string;
}

function readShares(path: string): Promise<Share[]> {
  return withFile(path, async (file) => {
    const table = await Table.open(file);
    const first = await table.find(file, new Uint8Array(0));
    const meta = first && decodeProto('SavedTensorSlices', await readWhole(file, first), path).meta;
    if (meta === undefined) throw dataLoss(`${path} is a table, but not a checkpoint: it lists no tensors.`);
    return meta.tensor.map((each) => ({ path, table, meta: each, subject: `'${each.name}' in ${path}` }));
  });
}

function piecesOf({ path, table, meta, subject }: Share, { dtype, shape }: TensorType): Piece[] {
  return meta.slice.map((slice) => {
    const box = toBox(slice, shape, subject);
    const locate: Piece['locate'] = async () => {
      const value = await withFile(path, (file) => table.find(file, sliceKey(meta.name, slice)));
      if (value === undefined) throw dataLoss(`${subject} is damaged: one of its slices is missing.`);
      return v1Reader(path, value, { dtype, shape: box.shape }, subject);
    };
    return { box, locate };
  });
}

function describeTensor(shares: readonly Share[]): StoredTensor {
  const [{ meta, subject }] = shares;
  const shape = toShape(meta.shape, subject);
  for (const other of shares) {
    if (other.meta.type === meta.type && sameShape(toShape(other.meta.shape, other.subject), shape)) continue;
    throw dataLoss(`${subject} has another dtype or shape in ${other.path}.`);
  }
  return storedTensor(meta.type, meta.shape, subject, (type) => shares.flatMap((share) => piecesOf(share, type)));
}

export async function openV1(paths: readonly string[]): Promise<Catalog> {
  const byName = new Map<string, Share[]>();
  for (const path of paths) {
    for (const share of await readShares(path)) {
      const shares = byName.get(share.meta.name) ?? [];
      shares.push(share);
      byName.set(share.meta.name, shares);
    }
  }
  const sorted = [...byName].sort(([a], [b]) => (a < b ? -1 : 1));
  return new Map(sorted.map(([name, shares]) => [name, describeTensor(shares)]));
}
