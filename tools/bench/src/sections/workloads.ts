import { ratioChart } from '../chart.js';
import { formatRounds, formatTable, formatTime } from '../format.js';
import { haft } from '../haft/runtime.js';
import { bestTime, type RaceResult, race, type Timing } from '../race.js';
import type { Findings, Section, Setting } from './section.js';

export const workloads: Section = { name: 'workloads', summary: 'The time of each workload', measure };

async function measure(setting: Setting): Promise<Findings | undefined> {
  const results: RaceResult[] = [];
  for (const workload of await setting.available(setting.workloads)) {
    console.error(`Timing ${workload}...`);
    const result = await race(workload, haft, setting.peers, setting);
    for (const { runtime, form, rounds } of [result.haft, ...result.peers]) {
      console.error(`  ${runtime} (${form}): ${rounds.map(formatTime).join(', ')} ms`);
    }
    results.push(result);
  }
  return results.length > 0 ? compare(results) : undefined;
}

function fastest(timings: readonly Timing[]): Timing | undefined {
  return timings.toSorted((a, b) => bestTime(a) - bestTime(b))[0];
}

function ratioOf({ haft, peers }: RaceResult): number {
  return bestTime(haft) / Math.min(...peers.map(bestTime));
}

/** A peer's fastest form, which is named if it had several. */
function cellOf({ peers }: RaceResult, peer: string): string {
  const forms = peers.filter(({ runtime }) => runtime === peer);
  const best = fastest(forms);
  if (best === undefined) return '-';
  return `${forms.length > 1 ? `${best.form} ` : ''}${formatRounds(best.rounds)}`;
}

export function compare(results: readonly RaceResult[]): Findings {
  const timings = results.flatMap(({ peers }) => peers);
  const peers = [...new Set(timings.map(({ runtime }) => runtime))];
  const raced = results.filter((result) => result.peers.length > 0);
  const rows = results.map((result) => [
    `\`${result.workload}\``,
    formatRounds(result.haft.rounds),
    ...peers.map((peer) => cellOf(result, peer)),
    raced.includes(result) ? ratioOf(result).toFixed(2) : '-',
  ]);
  if (raced.length === 0) return { lines: formatTable(['Milliseconds', 'Haft'], rows) };

  const ratios = raced.map(ratioOf);
  const mean = (ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length)).toFixed(2);
  const [best, worst] = [Math.min(...ratios), Math.max(...ratios)].map((ratio) => ratio.toFixed(2));
  const versions = [...new Set(timings.map(({ description }) => description))];
  const bars = raced.map((result) => ({
    label: result.workload,
    ratio: ratioOf(result),
    note: fastest(result.peers)?.runtime ?? '',
  }));
  return {
    lines: [
      ...formatTable(['Milliseconds', 'Haft', ...peers, 'Haft / fastest'], rows),
      '',
      `Haft's time over the fastest peer's: geometric mean ${mean}, worst ${worst}.`,
      `The peers are ${versions.join(', ')}.`,
    ],
    chart: ratioChart("Haft's time over the fastest peer's (shorter is faster)", bars),
    headline:
      `On ${raced.length} workloads, Haft takes from ${best} to ${worst} times as long as the fastest of\n` +
      `${new Intl.ListFormat('en-GB').format(peers)} in the same run. The geometric mean is ${mean}.`,
  };
}
