// Puts a SavedModel's folder in place whole: it is written under another name, and then renamed.

import { readdir, realpath, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { StatusError } from '@haft/core';
import { dataPath, indexPath } from '../checkpoint/paths.js';
import type { TableEntry } from '../checkpoint/table/format.js';
import { encodeData, encodeIndex } from '../checkpoint/v2-writer.js';
import type { Snapshot } from '../io/named-tensors.js';
import { statIfPresent } from '../io/read.js';
import { syncFolder, temporaryPath, writeNew } from '../io/write.js';

/** All that Haft, TensorFlow or Keras puts in a model's folder. Anything else there is the user's own. */
const MODEL_FILES = /^(saved_model\.pb(txt)?|variables|assets|debug|fingerprint\.pb|keras_metadata\.pb)$/;

/** Whether there is an earlier model to replace. Throws if anything else would be lost. */
async function holdsModel(path: string): Promise<boolean> {
  const stats = await statIfPresent(path);
  if (stats === undefined) return false;
  if (!stats.isDirectory()) throw new StatusError('ALREADY_EXISTS', `${path} is a file, but a SavedModel is a folder.`);
  const names = await readdir(path);
  const isModel = names.some((name) => name.startsWith('saved_model.pb'));
  const foreign = names.find((name) => !isModel || !MODEL_FILES.test(name));
  if (foreign === undefined) return isModel;
  throw new StatusError(
    'ALREADY_EXISTS',
    `${path} holds ${foreign}, which is no part of a SavedModel and would be lost. Export to another folder.`,
  );
}

async function writeFiles(folder: string, model: Uint8Array, snapshot: Snapshot): Promise<void> {
  const prefix = join(folder, 'variables', 'variables');
  const entries: TableEntry[] = [];
  await writeNew(dataPath(prefix, 0, 1), encodeData(snapshot, entries));
  await writeNew(indexPath(prefix), [encodeIndex(entries, 1)]);
  await writeNew(join(folder, 'saved_model.pb'), [model]);
  await syncFolder(dirname(prefix));
  await syncFolder(folder);
}

/** No system call replaces a folder that has files, so between two renames there is none at `path`. */
async function replace(path: string, staging: string): Promise<void> {
  const earlier = temporaryPath(path);
  await rename(path, earlier);
  try {
    await rename(staging, path);
  } catch (error) {
    await rename(earlier, path);
    throw error;
  }
  await rm(earlier, { recursive: true, force: true });
}

export async function writeModelFolder(given: string, model: Uint8Array, snapshot: Snapshot): Promise<void> {
  // A link to the folder stays a link.
  const path = await realpath(given).catch(() => given);
  await holdsModel(path);
  const staging = temporaryPath(path);
  try {
    await writeFiles(staging, model, snapshot);
    await ((await holdsModel(path)) ? replace(path, staging) : rename(staging, path));
    await syncFolder(dirname(path));
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
