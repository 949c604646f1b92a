import { StatusError } from '@haft/core';
import { areCompatible, byteLength, formatType, isFloat } from '@haft/core/internal';
import { type Context, defaultContext, keep, Tensor, type Variable } from '@haft/tensor';
import { normalizeBools } from '../io/elements.js';
import { checkVariables } from '../io/named-tensors.js';
import { type InputFile, withFile } from '../io/read.js';
import { type Entry, type Header, readHeader } from './header.js';

type Targets = ReadonlyMap<string, Variable>;

export interface AssignOptions {
  /** The function that the user called. */
  readonly op: string;
  /** Whether it is a fault that the file has this key, when no variable does. */
  readonly isExtra: (key: string) => boolean;
  readonly skipsMissing?: boolean;
  /** Ends the message about a misfit. */
  readonly remedy?: string;
}

/** An open safetensors file whose header has been checked. */
export class SafetensorsReader {
  readonly #file: InputFile;
  readonly header: Header;

  private constructor(file: InputFile, header: Header) {
    this.#file = file;
    this.header = header;
  }

  static open<T>(path: string, use: (reader: SafetensorsReader) => Promise<T>): Promise<T> {
    return withFile(path, async (file) => use(new SafetensorsReader(file, await readHeader(file))));
  }

  async read({ dtype, shape, offset }: Entry, context: Context): Promise<Tensor> {
    const upload = context.startUpload({ dtype, shape });
    try {
      let done = 0;
      for await (const chunk of this.#file.chunks(offset, byteLength({ dtype, shape }))) {
        normalizeBools(chunk, dtype);
        upload.write(done, chunk);
        done += chunk.length;
      }
    } catch (error) {
      upload.abandon();
      throw error;
    }
    return new Tensor(upload.finish());
  }

  /** Either every variable changes, at one moment, or none does. Floats are converted to the variable's dtype. */
  async assign(targets: Targets, options: AssignOptions): Promise<void> {
    checkVariables(targets, options.op);
    this.#checkFit(targets, options);
    const values = new Map<Variable, Tensor>();
    try {
      for (const [key, target] of targets) {
        const entry = this.header.entries.get(key);
        if (entry === undefined) continue;
        const stored = await this.read(entry, target.context ?? defaultContext());
        values.get(target)?.dispose();
        values.set(target, keep(stored.cast(target.dtype)));
        stored.dispose();
      }
      checkVariables(targets, options.op);
      for (const [target, value] of values) target.assign(value);
    } finally {
      for (const value of values.values()) value.dispose();
    }
  }

  #checkFit(targets: Targets, { op, isExtra, skipsMissing, remedy }: AssignOptions): void {
    const { entries } = this.header;
    const missing = skipsMissing ? [] : [...targets.keys()].filter((key) => !entries.has(key));
    const extra = [...entries.keys()].filter((key) => !targets.has(key) && isExtra(key));
    const misshapen = [...targets].flatMap(([key, { dtype, partialShape: shape }]) => {
      const saved = entries.get(key);
      if (saved === undefined) return [];
      const converts = saved.dtype === dtype || (isFloat(saved.dtype) && isFloat(dtype));
      if (converts && areCompatible(saved.shape, shape)) return [];
      return `misshapen: '${key}' is ${formatType(saved)} in the file, but ${formatType({ dtype, shape })} here`;
    });
    const problems = [
      ...missing.map((key) => `missing: '${key}'`),
      ...extra.map((key) => `extra: '${key}'`),
      ...misshapen,
    ];
    if (problems.length === 0) return;
    const message = [`${op}: ${this.#file.path} does not fit, so nothing was changed.`, ...problems].join('\n  ');
    throw new StatusError(
      missing.length > 0 ? 'NOT_FOUND' : 'INVALID_ARGUMENT',
      [message, remedy].join('\n').trimEnd(),
    );
  }
}
