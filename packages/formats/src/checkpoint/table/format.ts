// The sorted table of LevelDB, in which both kinds of checkpoint keep their keys.
//
// A file is data blocks, an unused meta block, an index block with an entry for each data block, and a footer. A block
// is entries whose keys share prefixes, then the offsets of those that share none, then their count. After it come a
// byte for its compression and a checksum.

export const FOOTER_BYTES = 48;
export const TRAILER_BYTES = 5;
export const MAGIC = Uint8Array.of(0x57, 0xfb, 0x80, 0x8b, 0x24, 0x75, 0x47, 0xdb);
export const UNCOMPRESSED = 0;
export const SNAPPY = 1;

export interface TableEntry {
  readonly key: Uint8Array;
  readonly value: Uint8Array;
}

export interface Range {
  readonly offset: number;
  readonly length: number;
}
