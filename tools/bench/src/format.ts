import { availableParallelism, cpus, totalmem } from 'node:os';

export function describeHardware(): string {
  const processor = cpus()[0]?.model.trim() ?? 'Unknown processor';
  const gibibytes = Math.round(totalmem() / 2 ** 30);
  const system = `${process.platform}-${process.arch}, Node ${process.versions.node}`;
  return `${processor}, ${availableParallelism()} cores, ${gibibytes} GiB, ${system}`;
}

export function formatTime(milliseconds: number): string {
  return milliseconds < 99.95 ? milliseconds.toPrecision(3) : milliseconds.toFixed(0);
}

/** The best of several rounds, and how much slower the worst was. */
export function formatRounds(rounds: readonly number[]): string {
  const best = Math.min(...rounds);
  const spread = Math.round(100 * (Math.max(...rounds) / best - 1));
  return rounds.length > 1 ? `${formatTime(best)} (+${spread}%)` : formatTime(best);
}

export function formatMegabytes(bytes: number): string {
  return (bytes / 1e6).toFixed(0);
}

/** A Markdown table that also reads well as text. The first column holds names, and the others figures. */
export function formatTable(headings: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const columns = headings.map((heading, column) => {
    const texts = [heading, ...rows.map((row) => row[column])];
    const width = Math.max(3, ...texts.map((text) => text.length));
    const [head, ...cells] = texts.map((text) => (column === 0 ? text.padEnd(width) : text.padStart(width)));
    return [head, (column === 0 ? '' : ':').padStart(width, '-'), ...cells];
  });
  return columns[0].map((_, line) => `| ${columns.map((cells) => cells[line]).join(' | ')} |`);
}
