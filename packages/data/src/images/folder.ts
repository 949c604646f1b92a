import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { listFolder, statIfPresent, toPath } from '@haft/formats/internal';
import { type Tensor, tensor } from '@haft/tensor';
import { type Dataset, datasetOf } from '../dataset/dataset.js';
import { inOrder, type Key } from '../dataset/source.js';
import { checkImageOptions, decodeImage, type ImageOptions } from './image.js';

/** An image, and the number of its class. */
export interface LabelledImage {
  readonly x: Tensor<'uint8'>;
  /** The position of its class among `classes`. */
  readonly y: Tensor<'int32'>;
}

/** The options of `readImageFolder`. */
export interface ImageFolderOptions extends ImageOptions {
  /** The subfolders to read, in the order of their labels. Pass those of the training set to read a test set. */
  readonly classes?: readonly string[];
}

/** What `readImageFolder` found. */
export interface ImageFolder {
  readonly classes: readonly string[];
  /** Ordered by class and path. Each is decoded when it is asked for. */
  readonly images: Dataset<LabelledImage>;
  /** The files that were passed over, as they are not named like PNG or JPEG files, or are in no class. */
  readonly skipped: readonly string[];
}

const IMAGE_NAME = /\.(png|jpe?g|jfif)$/i;
/** What operating systems and archivers leave in folders. */
const CLUTTER = /^(\..*|__MACOSX|thumbs\.db|desktop\.ini)$/i;

async function entriesOf(folder: string): Promise<{ folders: string[]; files: string[] }> {
  const [folders, files]: string[][] = [[], []];
  for (const name of (await listFolder(folder)).filter((each) => !CLUTTER.test(each)).sort()) {
    ((await statIfPresent(join(folder, name)))?.isDirectory() ? folders : files).push(name);
  }
  return { folders, files };
}

/** `seen` stops a link from leading round in a circle. */
async function* filesUnder(folder: string, seen = new Set<string>()): AsyncGenerator<string> {
  const real = await realpath(folder);
  if (seen.has(real)) return;
  seen.add(real);
  const { folders, files } = await entriesOf(folder);
  for (const name of files) yield join(folder, name);
  for (const name of folders) yield* filesUnder(join(folder, name), seen);
}

/** Lists a folder that has a subfolder of images for each class. */
export async function readImageFolder(path: string | URL, options: ImageFolderOptions = {}): Promise<ImageFolder> {
  const op = 'readImageFolder';
  const root = toPath(path, op);
  checkImageOptions(op, options);
  // Images are read later, by when the caller may have changed its object.
  const fixed = { ...options };
  if (!(await statIfPresent(root))?.isDirectory())
    throw new StatusError('NOT_FOUND', `${op}: there is no folder ${root}.`);
  const { folders, files } = await entriesOf(root);
  const classes = options.classes ?? folders;
  if (!Array.isArray(classes) || new Set(classes).size < classes.length) {
    throw invalidArgument(`${op}: classes must be a list of different names.`);
  }
  const examples: { readonly file: string; readonly label: number }[] = [];
  const skipped = files.map((name) => join(root, name));
  for (const name of folders) {
    const label = classes.indexOf(name);
    for await (const file of filesUnder(join(root, name))) {
      if (label >= 0 && IMAGE_NAME.test(file)) examples.push({ file, label });
      else skipped.push(file);
    }
  }
  if (examples.length === 0) {
    throw invalidArgument(
      `${op}: ${root} has no PNG or JPEG files in subfolders. It needs one for each class, as in cats/1.jpg.`,
    );
  }
  examples.sort((a, b) => a.label - b.label);
  const load = async (key: Key): Promise<LabelledImage> => {
    const { file, label } = examples[key as number];
    return { x: await decodeImage(file, fixed), y: tensor(label, { dtype: 'int32', context: fixed.context }) };
  };
  return {
    classes: [...classes],
    images: datasetOf({ ...inOrder(examples.length), load, loadsInAnyOrder: true }),
    skipped,
  };
}
