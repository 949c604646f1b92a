import { expect, test } from 'vitest';
import { scenario } from './scenario.js';

test('5,000 dropped results of 4 MB stay under 600 MB, in a loop that never yields', () => {
  expect(scenario('dropLarge')).toBeLessThan(600);
});

test('millions of dropped tiny results stay under 300 MB', () => {
  expect(scenario('dropTiny')).toBeLessThan(300);
});

test('dropped executables give back their constants', () => {
  expect(scenario('dropExecutables')).toBeLessThan(600);
});
