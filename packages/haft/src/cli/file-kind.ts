import { basename, join } from 'node:path';
import { foreignModelError, statIfPresent, withFile } from '@haft/formats/internal';

export type FileKind = 'saved_model' | 'graph_def' | 'checkpoint' | 'safetensors' | 'npy' | 'npz';

const SAVED_MODEL_FILES = ['saved_model.pb', 'saved_model.pbtxt'];
const MAGIC_BYTES = 8;
/** How a V1 checkpoint, or a V2 checkpoint's index, ends. */
const TABLE_MAGIC = '57fb808b247547db';

/** For a file whose contents do not say, as when it is damaged. */
const KINDS_BY_NAME: readonly (readonly [RegExp, FileKind])[] = [
  [/\.safetensors$/i, 'safetensors'],
  [/\.npy$/i, 'npy'],
  [/\.npz$/i, 'npz'],
  [/\.pb(txt)?$/i, 'graph_def'],
  [/^checkpoint$|\.(index|meta)$|ckpt|-\d{5}-of-\d{5}$/, 'checkpoint'],
];

export function kindByContents(path: string): Promise<FileKind | undefined> {
  return withFile(path, async (file) => {
    const length = Math.min(file.size, MAGIC_BYTES);
    const head = Buffer.from(await file.read(0, length)).toString('latin1');
    if (head.startsWith('\x93NUMPY')) return 'npy';
    if (head.startsWith('PK')) return 'npz';
    const tail = Buffer.from(await file.read(file.size - length, length));
    return tail.toString('hex') === TABLE_MAGIC ? 'checkpoint' : undefined;
  });
}

/** Which reader to give `path` to. Whatever is not a file or a SavedModel may still be a checkpoint's prefix. */
export async function kindOf(path: string): Promise<FileKind> {
  const stats = await statIfPresent(path);
  const name = basename(path);
  if (stats === undefined) return 'checkpoint';
  const inside = await Promise.all(SAVED_MODEL_FILES.map((file) => statIfPresent(join(path, file))));
  if (inside.some(Boolean) || SAVED_MODEL_FILES.includes(name)) return 'saved_model';
  const foreign = await foreignModelError(path);
  if (foreign !== undefined) throw foreign;
  if (stats.isDirectory()) return 'checkpoint';
  return (await kindByContents(path)) ?? KINDS_BY_NAME.find(([pattern]) => pattern.test(name))?.[1] ?? 'graph_def';
}
