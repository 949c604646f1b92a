// What `fit` prints: a line for each epoch, and in a terminal a bar that the line then replaces.

import type { EpochResult } from './fit-options.js';
import type { Measures } from './measures.js';

const BAR_WIDTH = 20;
const REDRAW_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

function formatNumber(value: number): string {
  const size = Math.abs(value);
  return size !== 0 && (size < 1e-3 || size >= 1e7) ? value.toExponential(2) : value.toFixed(size < 1000 ? 4 : 0);
}

function formatMeasures(measures: Measures): string {
  return Object.entries(measures)
    .map(([name, value]) => `${name} ${formatNumber(value)}`)
    .join('  ');
}

function formatDuration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(seconds < 10 ? 1 : 0)}s`;
  return `${Math.floor(seconds / 60)}m${String(seconds % 60).padStart(2, '0')}s`;
}

export class Progress implements Disposable {
  readonly #epochs: number;
  /** mpirun gives a rank a terminal even when its own output goes to a file. */
  readonly #hasBar = process.stdout.isTTY === true && process.env.TERM !== 'dumb' && !process.env.OMPI_COMM_WORLD_SIZE;
  #epoch = { number: 0, startedAt: 0, skipped: 0 };
  #drawnAt: number | undefined;

  constructor(epochs: number) {
    this.#epochs = epochs;
  }

  startEpoch(number: number, skipped: number): void {
    this.#epoch = { number, startedAt: performance.now(), skipped };
  }

  update(batches: number, total: number | undefined, measures: () => Measures): void {
    const now = performance.now();
    if (!this.#hasBar || now - (this.#drawnAt ?? -Infinity) < REDRAW_MS) return;
    this.#drawnAt = now;
    const { startedAt, skipped } = this.#epoch;
    let position = `step ${batches}`;
    if (total !== undefined && batches <= total) {
      const bar = '━'.repeat(Math.round((BAR_WIDTH * batches) / total)).padEnd(BAR_WIDTH, '·');
      const left = ((now - startedAt) * (total - batches)) / Math.max(batches - skipped, 1);
      position = `${bar} ${batches}/${total}  ${formatDuration(left)} left`;
    }
    // A line that wraps cannot be drawn over.
    const line = `${this.#title()}  ${position}  ${formatMeasures(measures())}`.slice(
      0,
      (process.stdout.columns || 80) - 1,
    );
    process.stdout.write(CLEAR_LINE + line);
  }

  endEpoch({ train, validation }: EpochResult): void {
    const measured = [formatMeasures(train), ...(validation ? [`validation ${formatMeasures(validation)}`] : [])];
    this.say(
      `${this.#title()}  ${formatDuration(performance.now() - this.#epoch.startedAt)}  ${measured.join('  |  ')}`,
    );
  }

  say(line: string): void {
    this[Symbol.dispose]();
    console.log(line);
  }

  /** Takes the bar away. */
  [Symbol.dispose](): void {
    if (this.#drawnAt !== undefined) process.stdout.write(CLEAR_LINE);
    this.#drawnAt = undefined;
  }

  #title(): string {
    return `epoch ${String(this.#epoch.number).padStart(String(this.#epochs).length)}/${this.#epochs}`;
  }
}
