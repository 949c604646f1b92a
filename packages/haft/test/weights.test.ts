// A jitted function keeps the variables that it only reads in packed form.

import { cpuInfo } from '@haft/backend-cpu/internal';
import { jit, ones, scope, type Tensor, variable } from 'haft';
import { expect, test } from 'vitest';

const SIZE = 100;
const keptBytes = (): number => cpuInfo().keptWeightBytes;
const distinct = (compute: () => Tensor): unknown[] => scope(() => [...new Set<unknown>(compute().dataSync())]);

test('a variable that is assigned to or updated in place gives the new answer', () => {
  const x = ones([8, SIZE]);
  const w = scope(() => variable(ones([SIZE, SIZE])));
  const forward = jit((input: Tensor) => input.matmul(w));
  const increment = jit(() => void w.assign(w.add(1)));
  const expectAnswer = (weight: number): void => {
    for (let run = 0; run < 3; run++) expect(distinct(() => forward(x))).toEqual([weight * SIZE]);
    expect(keptBytes()).toBeGreaterThan(0);
  };

  expectAnswer(1);
  increment();
  expect(keptBytes()).toBe(0);
  expectAnswer(2);
  scope(() => void w.assign(ones([SIZE, SIZE]).mul(5)));
  expectAnswer(5);
  w.dispose();
  expect(keptBytes()).toBe(0);
});

test('nothing is kept by eager products, or for a variable that the function writes', () => {
  const x = ones([8, SIZE]);
  const w = scope(() => variable(ones([SIZE, SIZE])));
  const step = jit((input: Tensor) => {
    const y = input.matmul(w).matmul(w);
    w.assign(w.add(1));
    return y;
  });
  for (const weight of [1, 2, 3]) {
    expect(distinct(() => x.matmul(w).matmul(w))).toEqual([(weight * SIZE) ** 2]);
    expect(keptBytes()).toBe(0);
    expect(distinct(() => step(x))).toEqual([(weight * SIZE) ** 2]);
    expect(keptBytes()).toBe(0);
  }
});
