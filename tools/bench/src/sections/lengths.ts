import { Failure } from '@haft/scripts/failure';
import { runCaptured } from '@haft/scripts/programs';
import { formatMegabytes, formatTable, formatTime } from '../format.js';
import type { LengthCost } from '../haft/many-lengths.js';
import { haftScript } from '../haft/runtime.js';
import { median } from '../measure.js';
import { modelFolder } from '../models.js';
import type { Findings, Section, Setting } from './section.js';

const LENGTHS = 200;
const LENGTHS_PER_ROW = 50;

export const lengths: Section = {
  name: 'lengths',
  summary: `The cost and the memory of ${LENGTHS} different sequence lengths in bert`,
  measure,
};

async function measure({ available }: Setting): Promise<Findings | undefined> {
  if ((await available(['bert'])).length === 0) return undefined;
  const args = [haftScript('many-lengths'), modelFolder('bert'), String(LENGTHS)];
  const { status, log } = await runCaptured(process.execPath, args);
  if (status !== 0) throw new Failure(`bert failed on new lengths:\n${log}`);
  const report = log.split('\n').find((line) => line.startsWith('[{')) ?? '[]';
  return { lines: tabulateCosts(JSON.parse(report)) };
}

export function tabulateCosts(costs: readonly LengthCost[]): string[] {
  const rows: string[][] = [];
  for (let start = 0; start < costs.length; start += LENGTHS_PER_ROW) {
    const group = costs.slice(start, start + LENGTHS_PER_ROW);
    rows.push([
      `${start + 1} to ${start + group.length}`,
      formatTime(median(group.map((cost) => cost.firstMilliseconds))),
      formatTime(median(group.map((cost) => cost.warmMilliseconds))),
      median(group.map((cost) => cost.firstMilliseconds / cost.warmMilliseconds)).toFixed(2),
      formatMegabytes(Math.max(...group.map((cost) => cost.residentBytes))),
    ]);
  }
  return formatTable(['Lengths met', 'First run, ms', 'Warm run, ms', 'Ratio', 'Peak resident MB'], rows);
}
