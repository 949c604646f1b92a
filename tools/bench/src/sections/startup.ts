import { Failure } from '@haft/scripts/failure';
import { runCaptured } from '@haft/scripts/programs';
import { formatTable, formatTime } from '../format.js';
import { haftScript } from '../haft/runtime.js';
import { median } from '../measure.js';
import type { Findings, Section, Setting } from './section.js';

const STARTS_PER_ROUND = 10;

export const startup: Section = { name: 'startup', summary: 'A script that prints one sum, beside bare Node', measure };

async function timeProcess(args: string[], expected: string): Promise<number> {
  const start = performance.now();
  const { status, log } = await runCaptured(process.execPath, args);
  if (status !== 0 || log !== expected) throw new Failure(`node ${args.join(' ')} ended with ${status}:\n${log}`);
  return performance.now() - start;
}

async function measure({ rounds }: Setting): Promise<Findings> {
  const bare: number[] = [];
  const sum: number[] = [];
  for (let start = 0; start < rounds * STARTS_PER_ROUND; start++) {
    bare.push(await timeProcess(['-e', '0'], ''));
    sum.push(await timeProcess([haftScript('first-sum')], '6\n'));
  }
  const row = (name: string, times: number[]): string[] => [
    name,
    formatTime(median(times)),
    (median(times) / median(bare)).toFixed(2),
  ];
  const rows = [row('`node -e 0`', bare), row('Import Haft and print a sum', sum)];
  return { lines: formatTable(['From start to exit', 'Milliseconds', 'Ratio'], rows) };
}
