// Finds a checkpoint's files from whatever a user points at.

import { basename, dirname, isAbsolute, join, relative, resolve, sep, win32 } from 'node:path';
import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { listFolder, readBytes, statIfPresent } from '../io/read.js';
import { parseProto } from '../proto/index.js';
import { indexPath, STATE_FILE, shardSuffix } from './paths.js';

export type Location =
  | { readonly version: 2; readonly path: string }
  | { readonly version: 1; readonly path: string; readonly files: readonly string[] };

const COMPANION_SUFFIX = /\.(index|meta|data-[\d?]{5}-of-[\d?]{5})$/;
const V1_SHARD_SUFFIX = /-(?:[\d?]{5}|\*)-of-([\d?]{5}|\*)$|-?\*$/;

function notFound(message: string): StatusError {
  return new StatusError('NOT_FOUND', message);
}

async function isFile(path: string): Promise<boolean> {
  return (await statIfPresent(path))?.isFile() ?? false;
}

/** `path` is a prefix, one shard, or a pattern for them all. */
async function findV1Shards(path: string): Promise<Location | undefined> {
  const prefix = path.replace(V1_SHARD_SUFFIX, '');
  const given = Number(V1_SHARD_SUFFIX.exec(path)?.[1]);
  const name = basename(prefix);
  const counts = new Set<number>();
  for (const file of await listFolder(dirname(prefix))) {
    const count = file.startsWith(name) ? Number(/^-\d{5}-of-(\d{5})$/.exec(file.slice(name.length))?.[1]) : 0;
    if (count > 0 && (Number.isNaN(given) || count === given)) counts.add(count);
  }
  if (counts.size > 1) throw invalidArgument(`${path} matches several sets of shards. Name a file of one of them.`);
  const [count] = counts;
  if (count === undefined) return undefined;
  return { version: 1, path, files: Array.from({ length: count }, (_, shard) => prefix + shardSuffix(shard, count)) };
}

/** The checkpoint with this prefix or V1 pattern, as TensorFlow's restore ops take one. */
export async function findByPrefix(path: string): Promise<Location | undefined> {
  if (await isFile(indexPath(path))) return { version: 2, path };
  if (!V1_SHARD_SUFFIX.test(path) && (await isFile(path))) return { version: 1, path, files: [path] };
  return findV1Shards(path);
}

/** A state file often names a path on the machine that wrote it. Only its own folder is searched. */
async function followStateFile(path: string): Promise<Location> {
  const named = parseProto('CheckpointState', await readBytes(path), path).modelCheckpointPath;
  if (named === '') throw invalidArgument(`${path} names no checkpoint: it has no model_checkpoint_path.`);
  const folder = dirname(path);
  for (const candidate of [named, win32.basename(named)]) {
    const inside = relative(folder, resolve(folder, candidate));
    if (inside === '' || inside.split(sep)[0] === '..' || isAbsolute(inside)) continue;
    const found = await findByPrefix(join(folder, inside));
    if (found !== undefined) return found;
  }
  throw notFound(`${path} names the checkpoint '${named}', which is not in its folder. Open one by its own path.`);
}

async function findInFolder(folder: string): Promise<Location> {
  if (await isFile(join(folder, STATE_FILE))) return followStateFile(join(folder, STATE_FILE));
  const ofSavedModel = await findByPrefix(join(folder, 'variables', 'variables'));
  if (ofSavedModel !== undefined) return ofSavedModel;
  const prefixes = (await listFolder(folder))
    .filter((name) => name.endsWith('.index'))
    .map((n) => basename(n, '.index'));
  if (prefixes.length === 1) return { version: 2, path: join(folder, prefixes[0]) };
  const advice = prefixes.length === 0 ? 'and no .index file' : `to choose among ${prefixes.slice(0, 10).join(', ')}`;
  throw notFound(`The folder ${folder} has no '${STATE_FILE}' file ${advice}. Give a checkpoint's own path.`);
}

export async function locate(path: string): Promise<Location> {
  if (await isFile(indexPath(path))) return { version: 2, path };
  const stats = await statIfPresent(path);
  if (stats?.isDirectory()) return findInFolder(path);
  if (stats !== undefined && basename(path) === STATE_FILE) return followStateFile(path);
  const prefix = path.replace(COMPANION_SUFFIX, '');
  const found = await findByPrefix(prefix);
  if (found !== undefined) return found;
  if (stats !== undefined) throw notFound(`${path} cannot be read without ${indexPath(prefix)}, which is missing.`);
  throw notFound(`There is no checkpoint at ${path}: neither it nor ${indexPath(prefix)} exists.`);
}
