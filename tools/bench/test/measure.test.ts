import { afterEach, expect, test, vi } from 'vitest';
import { medianMilliseconds } from '../src/measure.js';

afterEach(() => {
  vi.restoreAllMocks();
});

/** Measures against a clock that moves only by the cost of each run and of each reading. */
async function measure(costOfRun: (index: number) => number, costOfReading = 0) {
  let now = 0;
  let runs = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => {
    now += costOfReading;
    return now;
  });
  const median = await medianMilliseconds(() => {
    now += costOfRun(runs++);
  }, 2);
  return { median, elapsed: now };
}

test('warm-up runs count towards neither the median nor the duration', async () => {
  expect(await measure((index) => (index < 3 ? 5000 : 1000))).toEqual({ median: 1000, elapsed: 17_000 });
});

test('an occasional slow run does not move the median', async () => {
  expect((await measure((index) => (index % 5 === 0 ? 50 : 4))).median).toBe(4);
});

test('reading the clock is not charged to a quick run', async () => {
  expect((await measure(() => 0.001, 0.001)).median).toBeCloseTo(0.001, 5);
});
