import { realpath } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { invalidArgument } from '@haft/core/internal';
import { attempt } from '../io/errors.js';
import { listFolder } from '../io/read.js';

function isWithin(folder: string, path: string): boolean {
  const inside = relative(folder, path);
  return inside.split(sep)[0] !== '..' && !isAbsolute(inside);
}

/** A model's folder, outside which the model may read nothing. */
export class ModelFolder {
  readonly #absolute: string;

  constructor(readonly path: string) {
    this.#absolute = resolve(path);
  }

  /** The absolute path of something that the model names. */
  pathOf(...names: string[]): string {
    return this.#confine(resolve(this.#absolute, ...names));
  }

  /** Where an existing file really is. Throws if that is outside, as it may be through a symbolic link. */
  async follow(path: string): Promise<string> {
    const named = this.pathOf(path);
    const [root, real] = await attempt(`Cannot read ${named}`, () =>
      Promise.all([realpath(this.#absolute), realpath(named)]),
    );
    if (isWithin(root, real)) return real;
    throw invalidArgument(
      `${named} is a link that leaves the model's folder, and a model reads nothing outside it. ` +
        'If you trust the link, copy the model with `cp -rL`.',
    );
  }

  /** As `follow`, for every file that could belong to the checkpoint with this prefix. */
  async followPrefix(prefix: string): Promise<string> {
    const named = this.pathOf(prefix);
    await this.follow(dirname(named));
    for (const name of await listFolder(dirname(named))) await this.follow(join(dirname(named), name));
    return named;
  }

  #confine(path: string): string {
    if (isWithin(this.#absolute, path)) return path;
    throw invalidArgument(`the model names ${path}, but may read nothing outside its folder.`);
  }
}
