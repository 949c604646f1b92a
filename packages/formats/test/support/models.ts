import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readNpy, Tensor } from 'haft';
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
