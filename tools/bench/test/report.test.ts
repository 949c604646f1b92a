import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { publish } from '../src/publish.js';
import type { Timing } from '../src/race.js';
import { SECTIONS } from '../src/sections/index.js';
import { tabulateCosts } from '../src/sections/lengths.js';
import { compare } from '../src/sections/workloads.js';

function timing(runtime: string, form: string, ...rounds: number[]): Timing {
  return { runtime, form, description: `${runtime} 1.0`, rounds };
}

const FINDINGS = compare([
  {
    workload: 'mlp',
    haft: timing('Haft', 'cpu', 1.1, 1),
    peers: [timing('Py', 'eager', 4, 4), timing('Py', 'compiled', 2, 3), timing('Js', 'eager', 9)],
  },
  { workload: 'cnn', haft: timing('Haft', 'cpu', 1200, 1200), peers: [timing('Js', 'eager', 600, 600)] },
]);

test("ratios are against the fastest peer's fastest form", () => {
  expect(FINDINGS.lines.slice(0, 6)).toEqual([
    '| Milliseconds |        Haft |                   Py |        Js | Haft / fastest |',
    '| ------------ | ----------: | -------------------: | --------: | -------------: |',
    '| `mlp`        | 1.00 (+10%) | compiled 2.00 (+50%) |      9.00 |           0.50 |',
    '| `cnn`        |  1200 (+0%) |                    - | 600 (+0%) |           2.00 |',
    '',
    "Haft's time over the fastest peer's: geometric mean 1.00, worst 2.00.",
  ]);
});

test('there are no ratios without peers', () => {
  expect(compare([{ workload: 'dispatch', haft: timing('Haft', 'cpu', 0.00071), peers: [] }])).toEqual({
    lines: ['| Milliseconds |     Haft |', '| ------------ | -------: |', '| `dispatch`   | 0.000710 |'],
  });
});

test('the cost of a new length is a median, and its memory a peak', () => {
  const costs = [30, 20, 900].map((time) => ({
    firstMilliseconds: time,
    warmMilliseconds: 10,
    residentBytes: time * 1e6,
  }));
  expect(tabulateCosts(costs)[2].replaceAll(' ', '')).toBe('|1to3|30.0|10.0|3.00|900|');
});

test('publishing replaces only what is between the marks', () => {
  const root = mkdtempSync(join(tmpdir(), 'haft-bench-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, 'docs'));
  const page =
    '<!-- measured: other -->\nkept\n<!-- end -->\n<!-- measured: workloads -->\nstale\n<!-- end -->\nlast\n';
  for (const file of ['README.md', 'docs/performance.md']) writeFileSync(join(root, file), page);

  publish(root, 'workloads', FINDINGS);
  const read = (file: string) => readFileSync(join(root, file), 'utf8');
  expect(read('docs/performance.md')).toMatch(/kept\n.*performance-workloads.svg.*`mlp`.*cores.*end -->\nlast\n$/s);
  expect(read('docs/performance.md')).not.toContain('stale');
  expect(read('docs/performance-workloads.svg')).toContain('2.00 × Js');
  expect(read('README.md')).toContain('from 0.50 to 2.00 times');
  expect(() => publish(root, 'unmarked', FINDINGS)).toThrow('has no place for "unmarked"');
});

test.each(SECTIONS)('the docs have a place for $name', ({ name, page = 'performance.md' }) => {
  const text = readFileSync(new URL(`../../../docs/${page}`, import.meta.url), 'utf8');
  expect(text).toContain(`<!-- measured: ${name} -->`);
});
