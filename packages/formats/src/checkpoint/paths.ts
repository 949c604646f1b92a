// The names of a checkpoint's files.

/** The text file in which a folder names its latest checkpoint. */
export const STATE_FILE = 'checkpoint';

export function shardSuffix(shard: number, count: number): string {
  return `-${String(shard).padStart(5, '0')}-of-${String(count).padStart(5, '0')}`;
}

export function indexPath(prefix: string): string {
  return `${prefix}.index`;
}

export function dataPath(prefix: string, shard: number, count: number): string {
  return `${prefix}.data${shardSuffix(shard, count)}`;
}
