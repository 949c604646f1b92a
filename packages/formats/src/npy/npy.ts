import { defaultContext, type Tensor } from '@haft/tensor';
import { hold } from '../io/named-tensors.js';
import { contextOf, type ReadOptions, toPath, withFile } from '../io/read.js';
import { writeAtomically } from '../io/write.js';
import { encodeArray, readArray } from './array.js';

/** Reads what `np.save` wrote, as a tensor of the file's own dtype and shape. Unicode strings become UTF-8. */
export async function readNpy(path: string | URL, options?: ReadOptions): Promise<Tensor> {
  const context = contextOf(options, 'readNpy') ?? defaultContext();
  return withFile(toPath(path, 'readNpy'), (file) =>
    readArray(file.chunks(0, file.size), file.size, context, file.path),
  );
}

/** Writes a file for `np.load`, creating its folder. If the process dies, an earlier file stays whole. */
export async function writeNpy(path: string | URL, tensor: Tensor): Promise<void> {
  const target = toPath(path, 'writeNpy');
  const subject = 'writeNpy: the value';
  const handle = hold(tensor, subject);
  let parts: Uint8Array[];
  try {
    await handle.ready();
    parts = encodeArray(handle.resolve(), subject);
  } finally {
    handle.unref();
  }
  await writeAtomically(target, parts);
}
