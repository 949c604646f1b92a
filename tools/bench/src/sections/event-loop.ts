import { Failure } from '@haft/scripts/failure';
import { runCaptured } from '@haft/scripts/programs';
import { formatRounds, formatTable, formatTime } from '../format.js';
import type { Stretch } from '../haft/loop-delay.js';
import { haftScript } from '../haft/runtime.js';
import { modelFolder } from '../models.js';
import type { Findings, Section, Setting } from './section.js';

export const eventLoop: Section = {
  name: 'event-loop',
  summary: 'The delay of the event loop while resnet50 loads and runs back to back, and run beside runSync',
  measure,
};

async function measure({ available, rounds, seconds }: Setting): Promise<Findings | undefined> {
  if ((await available(['resnet50'])).length === 0) return undefined;
  const args = [haftScript('loop-delay'), modelFolder('resnet50'), String(rounds), String(seconds)];
  const { status, log } = await runCaptured(process.execPath, args);
  if (status !== 0) throw new Failure(`resnet50 failed to run back to back:\n${log}`);
  const stretches: Stretch[] = JSON.parse(log.split('\n').find((line) => line.startsWith('[{')) ?? '[]');
  const rows = [...new Set(stretches.map(({ name }) => name))].map((name) => {
    const own = stretches.filter((stretch) => stretch.name === name);
    const worst = (field: 'delay99' | 'longestDelay'): string =>
      formatTime(Math.max(...own.map((each) => each[field])));
    return [name, formatRounds(own.map(({ milliseconds }) => milliseconds)), worst('delay99'), worst('longestDelay')];
  });
  return {
    lines: formatTable(['ResNet-50', 'Time, ms', 'Delay at the 99th percentile, ms', 'Longest delay, ms'], rows),
  };
}
