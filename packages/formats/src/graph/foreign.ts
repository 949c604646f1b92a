// Recognises the model files of other runtimes, so that a message can say what to export instead.

import { basename, extname, join } from 'node:path';
import type { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { listFolder, statIfPresent, withFile } from '../io/read.js';

const FROM_KERAS = "In Python, run keras.models.load_model(path).export('folder'), and load that folder.";
const FROM_SOURCE = 'Ask for the SavedModel that it was converted from';

const FORMATS = {
  keras: `a Keras model, which holds no graph. ${FROM_KERAS}`,
  hdf5: `a Keras HDF5 file, which holds no graph. ${FROM_KERAS}`,
  tflite: `a TensorFlow Lite model. ${FROM_SOURCE}, or export one with tf.saved_model.save or model.export.`,
  onnx: `an ONNX model. ${FROM_SOURCE}, or export one with a converter such as onnx2tf.`,
  tfjs: `a TensorFlow.js model. ${FROM_SOURCE}, or export one with tf.saved_model.save or model.export.`,
} as const;

type Format = keyof typeof FORMATS;

const BY_EXTENSION: ReadonlyMap<string, Format> = new Map([
  ['.keras', 'keras'],
  ['.h5', 'hdf5'],
  ['.hdf5', 'hdf5'],
  ['.tflite', 'tflite'],
  ['.onnx', 'onnx'],
]);

const HEAD_BYTES = 4096;

function byName(name: string): Format | undefined {
  if (name === 'model.json' || /^group\d+-shard\d+of\d+(\.bin)?$/.test(name)) return 'tfjs';
  return BY_EXTENSION.get(extname(name).toLowerCase());
}

function byContent(head: string): Format | undefined {
  if (head.startsWith('\x89HDF\r\n')) return 'hdf5';
  if (head.startsWith('TFL3', 4)) return 'tflite';
  if (head.startsWith('PK') && /^(metadata|config)\.json/.test(head.slice(30))) return 'keras';
  if (/^\s*\{/.test(head) && /"(modelTopology|weightsManifest|(graph|layers)-model)"/.test(head)) return 'tfjs';
  // An ONNX model starts with its version of the format, from 3 up, where a SavedModel has the version 1.
  const version = head.charCodeAt(1);
  return head.startsWith('\b') && version >= 3 && version < 32 && '\x12:'.includes(head[2]) ? 'onnx' : undefined;
}

async function recognize(path: string): Promise<{ path: string; format: Format | undefined }> {
  const stats = await statIfPresent(path);
  if (stats?.isDirectory()) {
    const names = await listFolder(path);
    const name = names.some((each) => each.startsWith('saved_model.pb')) ? undefined : names.find(byName);
    return name === undefined ? { path, format: undefined } : { path: join(path, name), format: byName(name) };
  }
  if (!stats?.isFile()) return { path, format: undefined };
  const head = await withFile(path, (file) => file.read(0, Math.min(file.size, HEAD_BYTES)));
  return { path, format: byContent(Buffer.from(head).toString('latin1')) ?? byName(basename(path)) };
}

/** The error for a file, or a folder, that holds a model in a format that Haft does not load. */
export async function foreignModelError(path: string): Promise<StatusError | undefined> {
  const found = await recognize(path);
  return found.format && invalidArgument(`Haft cannot load ${found.path}: it is ${FORMATS[found.format]}`);
}
