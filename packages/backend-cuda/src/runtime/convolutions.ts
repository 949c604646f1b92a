import type { ConvolutionProblem, PreparedConvolution } from '../plan/types.js';
import { FLOAT_TYPES, guarded, type NativeStream } from './addon.js';

let hasWarned = false;

/** cuDNN, which is large and so is opened only for the first convolution, and its choice for each problem. */
export class Convolutions {
  #isOpen: boolean | undefined;
  readonly #prepared = new Map<string, PreparedConvolution | undefined>();

  constructor(
    private readonly stream: NativeStream,
    private readonly tf32: boolean,
    private readonly open: () => void,
  ) {}

  isAvailable(): boolean {
    this.#isOpen ??= this.#tryToOpen();
    return this.#isOpen;
  }

  prepare(problem: ConvolutionProblem): PreparedConvolution | undefined {
    const key = JSON.stringify(problem);
    if (!this.#prepared.has(key) && this.isAvailable()) {
      const type = FLOAT_TYPES.indexOf(problem.dtype);
      const prepared = guarded(() => this.stream.prepareConvolution({ ...problem, type, tf32: this.tf32 }));
      this.#prepared.set(key, prepared);
    }
    return this.#prepared.get(key);
  }

  #tryToOpen(): boolean {
    try {
      this.open();
      return true;
    } catch (error) {
      const [, ...details] = (error as Error).message.split('\n');
      if (!hasWarned) console.warn(`haft: convolutions run on the CPU, for want of cuDNN 9. ${details.join(' ')}`);
      hasWarned = true;
      return false;
    }
  }
}
