// Saves a checkpoint so that its prefix holds a whole one at every moment.
//
// An index and its data are two files, and cannot be replaced together. But the data file's name contains the number of
// shards, which the index states. So the new data goes under a name that the current index does not use, and replacing
// the index switches to it at once. If the usual name was the one in use, that is done twice: first as shard 0 of 2,
// which frees the usual name, and then as shard 0 of 1. TensorFlow can read each of these states too.

import { copyFile, link, open, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import type { Tensor } from '@haft/tensor';
import { attempt } from '../io/errors.js';
import { allComputed, type Named, type Snapshot, withSnapshot } from '../io/named-tensors.js';
import { listFolder, readBytes, toPath } from '../io/read.js';
import { syncFolder, temporaryPath, writeAtomically, writeNew } from '../io/write.js';
import { parseProto, printProto } from '../proto/index.js';
import { dataPath, indexPath, STATE_FILE } from './paths.js';
import type { TableEntry } from './table/format.js';
import { readIndex } from './v2.js';
import { encodeData, encodeIndex } from './v2-writer.js';

const OP = 'saveCheckpoint';
const TEMPORARY_SUFFIX = /^\.[0-9a-f]{12}\.tmp$/;
const STALE_DATA_SUFFIX = /^\.data-(?!00000-of-00001)\d{5}-of-\d{5}$/;

/** An earlier file that is absent or damaged is simply replaced. */
function ignoreUnusable(error: unknown): undefined {
  if (error instanceof StatusError && ['NOT_FOUND', 'DATA_LOSS', 'INVALID_ARGUMENT'].includes(error.code)) return;
  throw error;
}

async function removeMatching(prefix: string, suffix: RegExp): Promise<void> {
  const [folder, name] = [dirname(prefix), basename(prefix)];
  for (const file of await listFolder(folder)) {
    if (file.startsWith(name) && suffix.test(file.slice(name.length))) await rm(join(folder, file), { force: true });
  }
}

/** A hard link, or a copy on a file system that has none. */
async function duplicate(source: string, target: string): Promise<void> {
  try {
    await link(source, target);
  } catch {
    await copyFile(source, target);
    const copy = await open(target, 'r+');
    await copy.sync().finally(() => copy.close());
  }
}

async function switchTo(prefix: string, data: string, entries: readonly TableEntry[], shards: number): Promise<void> {
  await rename(data, dataPath(prefix, 0, shards));
  await syncFolder(dirname(prefix));
  await writeAtomically(indexPath(prefix), [encodeIndex(entries, shards)], temporaryPath(prefix));
}

async function writeBundle(prefix: string, snapshot: Snapshot): Promise<void> {
  const entries: TableEntry[] = [];
  const data = temporaryPath(prefix);
  await writeNew(data, encodeData(snapshot, entries));
  const current = await readIndex(prefix).catch(ignoreUnusable);
  if (current?.header.numShards === 1) {
    const interim = temporaryPath(prefix);
    await duplicate(data, interim);
    await switchTo(prefix, interim, entries, 2);
  }
  await switchTo(prefix, data, entries, 1);
  await removeMatching(prefix, STALE_DATA_SUFFIX);
}

/** Makes `prefix` the folder's latest checkpoint. The name is relative, so the folder can be moved. */
async function updateStateFile(prefix: string): Promise<void> {
  const [path, name] = [join(dirname(prefix), STATE_FILE), basename(prefix)];
  const earlier = await readBytes(path)
    .then((bytes) => parseProto('CheckpointState', bytes, path))
    .catch(ignoreUnusable);
  const { allModelCheckpointPaths: paths = [], allModelCheckpointTimestamps: times = [] } = earlier ?? {};
  const isOther = (_: unknown, i: number): boolean => resolve(dirname(prefix), paths[i]) !== prefix;
  const hasTimes = times.length > 0 && times.length === paths.length;
  const text = printProto('CheckpointState', {
    modelCheckpointPath: name,
    allModelCheckpointPaths: [...paths.filter(isOther), name],
    allModelCheckpointTimestamps: hasTimes ? [...times.filter(isOther), Date.now() / 1000] : [],
    lastPreservedTimestamp: earlier?.lastPreservedTimestamp,
  });
  await writeAtomically(path, [Buffer.from(text)], temporaryPath(prefix));
}

async function save(prefix: string, snapshot: Snapshot): Promise<void> {
  // What a killed save left behind may be taking the room that this one needs.
  await removeMatching(prefix, TEMPORARY_SUFFIX);
  try {
    await writeBundle(prefix, snapshot);
    await updateStateFile(prefix);
  } catch (error) {
    await removeMatching(prefix, TEMPORARY_SUFFIX);
    throw error;
  }
}

/** Saves run one at a time, in the order of the calls, since they may share a prefix or a state file. */
let lastSave: Promise<unknown> = Promise.resolve();

/**
 * Writes a V2 checkpoint, `PREFIX.index` and `PREFIX.data-00000-of-00001`, and names it in the folder's `checkpoint`
 * file. The values are those at the call, so training may go on meanwhile. If the process dies, the prefix holds either
 * the earlier checkpoint or this one, whole.
 */
export async function saveCheckpoint(prefix: string | URL, tensors: Named<Tensor>): Promise<void> {
  const given = toPath(prefix, OP);
  if (/(^|[\\/])\.{0,2}$/.test(given)) {
    throw invalidArgument(`${OP}: '${given}' is a folder. Add a name for the files, as in '${join(given, 'model')}'.`);
  }
  const path = resolve(given);
  await withSnapshot(tensors, OP, (snapshot) => {
    const saved = lastSave
      .then(() => allComputed(snapshot))
      .then(() => attempt(`Cannot write the checkpoint ${given}`, () => save(path, snapshot)));
    lastSave = saved.catch(() => undefined);
    return saved;
  });
}
