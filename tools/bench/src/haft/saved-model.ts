import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure } from '@haft/scripts/failure';
import { loadSavedModel, readNpy, scope, type Tensor } from 'haft';
import type { Vary } from './variations.js';
import type { Workload } from './workload.js';

type Files = Readonly<Record<string, string>>;

/** A fixture's `case.json`, which names the files of TensorFlow's inputs and answers. */
interface Recorded {
  readonly path: string;
  readonly runs: readonly { readonly inputs: Files; readonly outputs: Files }[];
  readonly rtol: number;
  readonly atol: number;
}

async function readTensors(folder: string, files: Files): Promise<Record<string, Tensor>> {
  const read = async ([name, file]: [string, string]): Promise<[string, Tensor]> => [
    name,
    await readNpy(join(folder, file)),
  ];
  return Object.fromEntries(await Promise.all(Object.entries(files).map(read)));
}

function matches(actual: Tensor, expected: Tensor, { rtol, atol }: Recorded): boolean {
  const [got, wanted] = [actual, expected].map((x) => x.dataSync() as Float32Array);
  const isClose = (value: number, index: number): boolean =>
    Math.abs(got[index] - value) <= atol + rtol * Math.abs(value);
  return actual.dtype === expected.dtype && actual.shape.join() === expected.shape.join() && wanted.every(isClose);
}

/** Checks every recorded run of a model fixture, and times the first. */
export async function savedModel(folder: string, vary: Vary): Promise<Workload> {
  const recorded: Recorded = JSON.parse(await readFile(join(folder, 'case.json'), 'utf8'));
  const model = await loadSavedModel(join(folder, recorded.path));
  const runs = await Promise.all(
    recorded.runs.map(async (run) => ({
      inputs: await readTensors(folder, run.inputs),
      outputs: await readTensors(folder, run.outputs),
    })),
  );

  function check(): void {
    for (const [index, { inputs, outputs }] of runs.entries()) {
      const results = model.runSync(inputs);
      const wrong = Object.keys(outputs).find((name) => !matches(results[name], outputs[name], recorded));
      if (wrong !== undefined) throw new Failure(`Wrong answer: ${wrong} of run ${index} is not TensorFlow's.`);
    }
  }

  const timed = Object.fromEntries(Object.entries(runs[0].inputs).map(([name, input]) => [name, vary(input)]));
  return { check, run: () => scope(() => void model.runSync(timed)) };
}
