import { loadSavedModel, type SavedModel } from '@haft/formats';
import { inspectSavedModel } from '@haft/formats/internal';

export interface SignatureOptions {
  readonly signature?: string;
  readonly tag?: readonly string[];
}

/** Loads one signature of a SavedModel, so that ops which only the others need do not matter. */
export async function loadSignature(
  path: string,
  options: SignatureOptions,
): Promise<{ model: SavedModel; signature: string }> {
  const { tag: tags } = options;
  const names =
    options.signature === undefined ? Object.keys((await inspectSavedModel(path, { tags })).signatures) : [];
  const signature = options.signature ?? (names.length === 1 ? names[0] : 'serving_default');
  return { model: await loadSavedModel(path, { tags, signatures: [signature] }), signature };
}
