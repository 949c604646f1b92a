import { availableParallelism, cpus, totalmem } from 'node:os';
import type { Options } from './options.js';
import { bestTime, type RaceResult, type Timing } from './race.js';

const HEADINGS = ['Workload', 'Runtime', 'ms', 'Spread', 'Haft / peer'];
const TEXT_COLUMNS = 2;

/** The hardware, the method, and a Markdown table with a row for each form of each runtime. */
export function formatReport(results: readonly RaceResult[], options: Pick<Options, 'rounds' | 'seconds'>): string {
  const descriptions = results.flatMap(({ haft, peers }) => [haft, ...peers]).map(({ description }) => description);
  return [
    describeHardware(),
    ...new Set(descriptions),
    `A time is the median run in the best of ${options.rounds} rounds of at least ${options.seconds} s.`,
    'Spread is how much slower the worst round was.',
    '',
    ...formatTable([HEADINGS, ...results.flatMap(rowsOf)]),
    ...summarise(results),
  ].join('\n');
}

function describeHardware(): string {
  const processor = cpus()[0]?.model.trim() ?? 'Unknown processor';
  const gibibytes = Math.round(totalmem() / 2 ** 30);
  return `${processor}, ${availableParallelism()} cores, ${gibibytes} GiB, ${process.platform}-${process.arch}`;
}

function rowsOf({ workload, haft, peers }: RaceResult): string[][] {
  const peerRows = peers.map((timing) => {
    const forms = peers.filter(({ runtime }) => runtime === timing.runtime);
    const counts = bestTime(timing) === Math.min(...forms.map(bestTime));
    const ratio = counts ? (bestTime(haft) / bestTime(timing)).toFixed(2) : '';
    return ['', `${timing.runtime} (${timing.form})`, ...figuresOf(timing), ratio];
  });
  return [[workload, haft.runtime, ...figuresOf(haft), ''], ...peerRows];
}

function figuresOf(timing: Timing): string[] {
  const best = bestTime(timing);
  const spread = Math.max(...timing.rounds) / best - 1;
  return [
    best < 100 ? best.toPrecision(3) : best.toFixed(0),
    timing.rounds.length > 1 ? `${Math.round(spread * 100)}%` : '',
  ];
}

function formatTable(rows: string[][]): string[] {
  const usedColumns = [...HEADINGS.keys()].filter((column) => rows.slice(1).some((row) => row[column] !== ''));
  const columns = usedColumns.map((column) => {
    const width = Math.max(...rows.map((row) => row[column].length));
    const isText = column < TEXT_COLUMNS;
    const [heading, ...cells] = rows.map((row) => (isText ? row[column].padEnd(width) : row[column].padStart(width)));
    return [heading, (isText ? '' : ':').padStart(width, '-'), ...cells];
  });
  return columns[0].map((_, line) => `| ${columns.map((cells) => cells[line]).join(' | ')} |`);
}

function summarise(results: readonly RaceResult[]): string[] {
  const ratios = results
    .filter(({ peers }) => peers.length > 0)
    .map(({ haft, peers }) => bestTime(haft) / Math.min(...peers.map(bestTime)));
  if (ratios.length === 0) return [];
  const mean = ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length);
  const worst = Math.max(...ratios);
  return ['', `Haft's time over the fastest peer's: geometric mean ${mean.toFixed(2)}, worst ${worst.toFixed(2)}.`];
}
