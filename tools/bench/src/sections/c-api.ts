// One C program, run on Haft's library and on TensorFlow's.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { readMetaGraph } from '@haft/formats/internal';
import { libtensorflowFolder } from '@haft/scripts/conda';
import { Failure } from '@haft/scripts/failure';
import { CHECKOUT_CACHE, ROOT } from '@haft/scripts/paths';
import { runStep } from '@haft/scripts/programs';
import { formatRounds, formatTable } from '../format.js';
import { haft } from '../haft/runtime.js';
import { modelFolder } from '../models.js';
import { bestTime, race, type Timing } from '../race.js';
import type { Runtime } from '../runtime.js';
import type { Findings, Section, Setting } from './section.js';

const C_API = join(ROOT, 'packages/c-api');
const HAFT_LIBRARY = join(C_API, 'dist/lib');
const PROGRAM = join(CHECKOUT_CACHE, 'c-worker');

export const cApi: Section = { name: 'c-api', summary: 'Calls from C', measure };

/** It has no rpath, so the environment picks its library. */
async function compileWorker(): Promise<void> {
  mkdirSync(CHECKOUT_CACHE, { recursive: true });
  const flags = ['-O2', `-I${join(C_API, 'include')}`, `-L${HAFT_LIBRARY}`, '-ltensorflow'];
  await runStep('Compiling the C worker', 'cc', [join(ROOT, 'tools/bench/c/worker.c'), '-o', PROGRAM, ...flags]);
}

function fromC(name: string, library: string, args: readonly string[]): Runtime {
  return { name, forms: () => [{ name: 'C', program: PROGRAM, args, env: { LD_LIBRARY_PATH: library } }] };
}

function row(what: string, unit: number, fromHaft: Timing, against: string, other: Timing | undefined): string[] {
  if (other === undefined) throw new Failure(`${what} failed in the section "c-api".`);
  const [first, second] = [fromHaft, other].map(({ rounds }) => formatRounds(rounds.map((time) => time * unit)));
  return [what, first, against, second, (bestTime(fromHaft) / bestTime(other)).toFixed(2)];
}

async function eagerOp(setting: Setting): Promise<string[][]> {
  let library: string;
  try {
    library = await libtensorflowFolder();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    console.error(`libtensorflow is missing.\n${error.message}`);
    return [];
  }
  const result = await race(
    'dispatch',
    fromC('Haft', HAFT_LIBRARY, []),
    [fromC('libtensorflow', library, [])],
    setting,
  );
  return [row('An eager `AddV2`, in µs', 1000, result.haft, 'libtensorflow', result.peers[0])];
}

/** The model's folder, its one input and output, and the input's shape for a batch of one. */
async function sessionArgs(): Promise<string[]> {
  const folder = join(modelFolder('resnet50'), 'model');
  const { signatures } = await readMetaGraph(folder, { signatures: ['serving_default'] });
  const [{ inputs, outputs }] = signatures.values();
  const [[input], [output]] = [inputs.values(), outputs.values()];
  return [folder, input.tensor, output.tensor, ...(input.spec.shape ?? []).map((size) => String(size ?? 1))];
}

async function sessionRun(setting: Setting): Promise<string[][]> {
  if ((await setting.available(['resnet50'])).length === 0) return [];
  const result = await race('resnet50', fromC('Haft', HAFT_LIBRARY, await sessionArgs()), [haft], setting);
  return [row('A session run of `resnet50`, in ms', 1, result.haft, 'Haft from TypeScript', result.peers[0])];
}

async function measure(setting: Setting): Promise<Findings | undefined> {
  await compileWorker();
  const rows = [...(await eagerOp(setting)), ...(await sessionRun(setting))];
  return rows.length === 0
    ? undefined
    : { lines: formatTable(['Call', 'Haft from C', 'Against', 'Its time', 'Ratio'], rows) };
}
