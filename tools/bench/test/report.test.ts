import { expect, test } from 'vitest';
import type { Timing } from '../src/race.js';
import { formatReport } from '../src/report.js';

const OPTIONS = { rounds: 2, seconds: 2 };

function timing(runtime: string, form: string, ...rounds: number[]): Timing {
  return { runtime, form, description: `${runtime} 1.0`, rounds };
}

test("ratios are against a peer's faster form", () => {
  const report = formatReport(
    [
      {
        workload: 'mlp',
        haft: timing('Haft', 'cpu', 1.1, 1),
        peers: [timing('Peer', 'eager', 4, 4), timing('Peer', 'compiled', 2, 3)],
      },
      { workload: 'cnn', haft: timing('Haft', 'cpu', 1200, 1200), peers: [timing('Peer', 'eager', 600, 600)] },
    ],
    OPTIONS,
  );
  expect(report).toContain(
    [
      '| Workload | Runtime         |   ms | Spread | Haft / peer |',
      '| -------- | --------------- | ---: | -----: | ----------: |',
      '| mlp      | Haft            | 1.00 |    10% |             |',
      '|          | Peer (eager)    | 4.00 |     0% |             |',
      '|          | Peer (compiled) | 2.00 |    50% |        0.50 |',
      '| cnn      | Haft            | 1200 |     0% |             |',
      '|          | Peer (eager)    |  600 |     0% |        2.00 |',
    ].join('\n'),
  );
  expect(report).toContain('geometric mean 1.00, worst 2.00');
});

test('there are no ratios without peers', () => {
  const report = formatReport(
    [{ workload: 'dispatch', haft: timing('Haft', 'cpu', 0.00071, 0.00071), peers: [] }],
    OPTIONS,
  );
  expect(report).toContain('| dispatch | Haft    | 0.000710 |     0% |');
  expect(report).not.toContain('peer');
});
