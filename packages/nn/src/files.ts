// The files that `nn` saves: safetensors, whose metadata says what they hold and in which version of its layout.
// Every later release must read every earlier version. The layouts are in docs/training.md.

import { failedPrecondition, invalidArgument } from '@haft/core/internal';
import { SafetensorsReader, toPath, writeTensors } from '@haft/formats/internal';
import type { Variable } from '@haft/tensor';

const KINDS = { weights: 'weights', optimizer: "an optimizer's state", fit: 'a checkpoint of fit' } as const;
const KIND_KEY = 'haft.format';
const VERSION_KEY = 'haft.version';
const VERSION = 1;

export type FileKind = keyof typeof KINDS;
export type Variables = ReadonlyMap<string, Variable>;

export function withPrefix(prefix: string, variables: Variables): [string, Variable][] {
  return Array.from(variables, ([name, variable]) => [prefix + name, variable]);
}

export function writeFile(
  op: string,
  path: string | URL,
  kind: FileKind,
  variables: Variables,
  metadata: Readonly<Record<string, string>> = {},
): Promise<void> {
  return writeTensors(op, path, variables, { ...metadata, [KIND_KEY]: kind, [VERSION_KEY]: String(VERSION) });
}

/** A file that another program wrote counts as weights. */
export async function openFile<T>(
  op: string,
  path: string | URL,
  kinds: readonly FileKind[],
  use: (reader: SafetensorsReader, kind: FileKind) => Promise<T>,
): Promise<T> {
  const file = toPath(path, op);
  return SafetensorsReader.open(file, (reader) => {
    const { [KIND_KEY]: kind = 'weights', [VERSION_KEY]: version = '1' } = reader.header.metadata;
    if (!(Number(version) <= VERSION) || !Object.hasOwn(KINDS, kind)) {
      throw failedPrecondition(
        `${op}: ${file} holds '${kind}' in version ${version}, and this Haft reads up to version ${VERSION}. Update Haft.`,
      );
    }
    if (kinds.includes(kind as FileKind)) return use(reader, kind as FileKind);
    throw invalidArgument(`${op}: ${file} holds ${KINDS[kind as FileKind]}, not ${KINDS[kinds[0]]}.`);
  });
}

/** Loads one part of a run, from a file of its own or from a checkpoint of `fit`, where its keys have a prefix. */
export function loadPart(
  op: string,
  path: string | URL,
  part: 'weights' | 'optimizer',
  variables: Variables,
  { strict = true, remedy }: { readonly strict?: boolean; readonly remedy?: string } = {},
): Promise<void> {
  return openFile(op, path, [part, 'fit'], (reader, kind) => {
    const prefix = kind === 'fit' ? `${part}/` : '';
    const targets = new Map(withPrefix(prefix, variables));
    // Loading nothing at all is never what was meant.
    const isLenient = !strict && [...targets.keys()].some((key) => reader.header.entries.has(key));
    const isExtra = (key: string): boolean => !isLenient && key.startsWith(prefix);
    return reader.assign(targets, { op, isExtra, skipsMissing: isLenient, remedy: strict ? remedy : undefined });
  });
}
