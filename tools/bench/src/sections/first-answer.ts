import { formatMegabytes, formatRounds, formatTable } from '../format.js';
import { haftScript } from '../haft/runtime.js';
import { modelFolder } from '../models.js';
import { onnxruntime } from '../peers/onnxruntime.js';
import { tensorflow } from '../peers/tensorflow.js';
import { bestTime, formsOrNone } from '../race.js';
import type { Form } from '../runtime.js';
import { Worker } from '../worker.js';
import type { Findings, Section, Setting } from './section.js';

export const firstAnswer: Section = {
  name: 'first-answer',
  summary: "The time and memory from a process's start to ResNet-50's first answer",
  measure,
};

interface Starter {
  readonly name: string;
  readonly form: Form;
  readonly rounds: number[];
  readonly peaks: number[];
}

/** These speed up later runs at a cost in memory, which would be held against the peer here. */
const PLAIN_MALLOC = { MALLOC_MMAP_THRESHOLD_: undefined, MALLOC_TRIM_THRESHOLD_: undefined };

async function start({ form, rounds, peaks }: Starter): Promise<void> {
  const started = performance.now();
  const worker = new Worker({ ...form, env: { ...form.env, ...PLAIN_MALLOC } });
  try {
    await worker.ready();
    rounds.push(performance.now() - started);
    peaks.push(await worker.peakBytes());
  } finally {
    await worker.stop();
  }
}

async function measure(setting: Setting): Promise<Findings | undefined> {
  if ((await setting.available(['resnet50'])).length === 0) return undefined;
  const args = [haftScript('first-answer'), modelFolder('resnet50')];
  const haft: Starter = { name: 'Haft', form: { name: 'cpu', program: process.execPath, args }, rounds: [], peaks: [] };
  const starters = [haft];
  for (const peer of setting.peers.filter(({ name }) => name === tensorflow.name || name === onnxruntime.name)) {
    // A peer's first form is the one that compiles least.
    const [form] = await formsOrNone(peer, 'resnet50');
    if (form !== undefined) starters.push({ name: peer.name, form, rounds: [], peaks: [] });
  }

  for (let round = 0; round < setting.rounds; round++) {
    for (const starter of starters) await start(starter);
  }
  const rows = starters.map((starter) => [
    starter.name,
    formatRounds(starter.rounds),
    formatMegabytes(Math.max(...starter.peaks)),
    starter === haft ? '' : (bestTime(haft) / bestTime(starter)).toFixed(2),
  ]);
  return { lines: formatTable(['First answer', 'Milliseconds', 'Peak resident MB', "Haft's time / peer's"], rows) };
}
