import { appendFile, mkdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { threadId } from 'node:worker_threads';
import { invalidArgument } from '@haft/core/internal';
import { attempt, encodeProto, encodeRecord, type Init, type Proto, toPath } from '@haft/formats/internal';
import { checkOptions, describe } from '@haft/tensor/internal';

const SESSION_START = 1;
let writers = 0;

/** TensorBoard reads the files of a folder in the order of their names. */
function fileName(): string {
  const time = (Date.now() / 1000).toFixed(3);
  return `events.out.tfevents.${time}.${hostname()}.${process.pid}.${threadId}.${String(writers++).padStart(6, '0')}`;
}

function checkStep(op: string, step: number): bigint {
  if (Number.isSafeInteger(step) && step >= 0) return BigInt(step);
  throw invalidArgument(`${op}: a step is a whole number that is not negative, not ${describe(step)}.`);
}

/** Writes scalars to a new event file in a folder, which TensorBoard shows as one run. It holds no file open. */
export class TensorBoardWriter {
  readonly #path: string;
  #records: Uint8Array[] = [];
  #writing: Promise<void> = Promise.resolve();

  /** With `startStep`, TensorBoard forgets what earlier files of the folder hold for that step and later ones. */
  constructor(folder: string | URL, options: { readonly startStep?: number } = {}) {
    const op = 'TensorBoardWriter';
    checkOptions(op, options, ['startStep']);
    this.#path = join(toPath(folder, op), fileName());
    this.#add({ fileVersion: 'brain.Event:2' });
    if (options.startStep !== undefined) {
      this.#add({ step: checkStep(op, options.startStep), sessionLog: { status: SESSION_START } });
    }
  }

  /** Adds a point to the curve of each name. It reaches the file at the next `flush`. */
  scalars(values: Readonly<Record<string, number>>, step: number): void {
    const value = Object.entries(values ?? {}).map(([tag, number]) => {
      if (typeof number === 'number')
        return { tag, value: { case: 'simpleValue', value: Math.fround(number) } as const };
      throw invalidArgument(`scalars: '${tag}' must be a number, not ${describe(number)}.`);
    });
    this.#add({ step: checkStep('scalars', step), summary: { value } });
  }

  /** Appends what has been added to the file. If that fails, a later call tries again. */
  flush(): Promise<void> {
    const write = (): Promise<void> =>
      attempt(`Cannot write ${this.#path}`, async () => {
        const records = [...this.#records];
        if (records.length === 0) return;
        await mkdir(dirname(this.#path), { recursive: true });
        await appendFile(this.#path, Buffer.concat(records));
        this.#records = this.#records.slice(records.length);
      });
    this.#writing = this.#writing.then(write, write);
    return this.#writing;
  }

  #add(event: Init<Proto<'Event'>>): void {
    this.#records.push(encodeRecord(encodeProto('Event', { wallTime: Date.now() / 1000, ...event })));
  }
}
