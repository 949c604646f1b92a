// Haft against itself, with one thing changed.

import { Failure } from '@haft/scripts/failure';
import { formatRounds, formatTable } from '../format.js';
import { haft, haftWith } from '../haft/runtime.js';
import { bestTime, race } from '../race.js';
import type { Runtime } from '../runtime.js';
import type { WorkloadName } from '../workloads.js';
import type { Findings, Section, Setting } from './section.js';

interface Comparison extends Pick<Section, 'name' | 'summary'> {
  readonly workloads: readonly WorkloadName[];
  /** Each side's heading and runtime. The ratio is the second's time over the first's. */
  readonly sides: readonly [readonly [string, Runtime], readonly [string, Runtime]];
}

function comparing({ name, summary, workloads, sides }: Comparison): Section {
  const [[usualHeading, usual], [variedHeading, varied]] = sides;

  async function measure({ available, rounds, seconds }: Setting): Promise<Findings | undefined> {
    const rows: string[][] = [];
    for (const workload of await available(workloads)) {
      const { haft: first, peers } = await race(workload, usual, [varied], { rounds, seconds: seconds / 4 });
      const [second] = peers;
      if (second === undefined) throw new Failure(`${workload} failed in the section "${name}".`);
      const ratio = bestTime(second) / bestTime(first);
      rows.push([`\`${workload}\``, formatRounds(first.rounds), formatRounds(second.rounds), ratio.toFixed(2)]);
    }
    if (rows.length === 0) return undefined;
    return { lines: formatTable(['Milliseconds', usualHeading, variedHeading, 'Ratio'], rows) };
  }

  return { name, summary, measure };
}

export const threads = comparing({
  name: 'threads',
  summary: 'One thread against two',
  workloads: ['matmul', 'resnet50'],
  sides: [
    ['Two threads', haftWith({ env: { HAFT_NUM_THREADS: '2' } })],
    ['One thread', haftWith({ env: { HAFT_NUM_THREADS: '1' } })],
  ],
});

export const batch = comparing({
  name: 'batch',
  summary: 'A batch ten times larger',
  workloads: ['mlp', 'cnn', 'resnet50', 'mobilenet_v2', 'bert'],
  sides: [
    ['Usual batch', haft],
    ['Ten times larger', haftWith({ variation: 'tenfold' })],
  ],
});

export const denormals = comparing({
  name: 'denormals',
  summary: 'Denormal inputs against normal ones',
  workloads: ['matmul', 'chain', 'cnn'],
  sides: [
    ['Normal inputs', haft],
    ['Denormal inputs', haftWith({ variation: 'denormal' })],
  ],
});
