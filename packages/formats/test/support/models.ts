import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadGraphDef, loadSavedModel, readNpy, scope, Tensor } from 'haft';
import { expect } from 'vitest';

export async function readValue(path: string, context?) {
  if (!path.endsWith('.json')) return readNpy(path, { context });
  const { shape, values } = JSON.parse(readFileSync(path, 'utf8'));
  const strings = [values].flat(Infinity).map((text) => new TextEncoder().encode(text));
  return Tensor.fromBytes(strings, { dtype: 'string', shape, context });
}

export async function readValues(folder: string, files: Record<string, string>, context?) {
  const entries = Object.entries(files).map(async ([key, file]) => [key, await readValue(join(folder, file), context)]);
  return Object.fromEntries(await Promise.all(entries));
}

export function expectMatch(name: string, actual: Tensor, expected: Tensor, { rtol, atol }) {
  expect([name, actual.dtype, actual.shape]).toEqual([name, expected.dtype, expected.shape]);
  const [got, wanted] = [actual.dataSync(), expected.dataSync()] as number[][];
  const isClose = (value: number, i: number) =>
    Object.is(got[i], value) ||
    (expected.dtype.includes('float') && Math.abs(got[i] - value) <= atol + rtol * Math.abs(value));
  const wrong = wanted.findIndex((value, i) => !isClose(value, i));
  expect(wrong, `${name}[${wrong}] is ${got[wrong]}, not ${wanted[wrong]}`).toBe(-1);
}

/** Loads a fixture's model, and compares each of its runs with what TensorFlow gave. */
export async function expectRecordedRuns(fixture, context) {
  const { kind, folder, path, runs } = fixture;
  const isGraph = kind === 'graph_def';
  using model = await (isGraph ? loadGraphDef : loadSavedModel)(join(folder, path), { context });
  for (const [index, { signature, inputs, outputs }] of runs.entries()) {
    await scope(async () => {
      const names = Object.keys(outputs);
      const actual = await model.run(await readValues(folder, inputs, context), isGraph ? names : { signature });
      const expected = await readValues(folder, outputs, context);
      expect(Object.keys(actual).sort()).toEqual(names.toSorted());
      for (const name of names) expectMatch(`run ${index}: ${name}`, actual[name], expected[name], fixture);
    });
  }
}
