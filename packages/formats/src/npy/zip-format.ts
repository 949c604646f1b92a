// A zip archive is its members, each after a local header, then a directory of them, then records that locate that.
// In zip64, a field that is all ones has its value in an extra field or in a longer end record.

export const LOCAL_HEADER = 0x04034b50;
export const DIRECTORY_ENTRY = 0x02014b50;
export const END = 0x06054b50;
export const END_64 = 0x06064b50;
export const END_64_LOCATOR = 0x07064b50;
export const ZIP_64_EXTRA = 1;
export const ALL_ONES = 0xffffffff;
export const STORED = 0;
export const DEFLATED = 8;

export interface Member {
  readonly name: string;
  readonly method: number;
  readonly crc: number;
  readonly size: number;
  readonly packedSize: number;
  /** Where its local header is. */
  readonly offset: number;
}
