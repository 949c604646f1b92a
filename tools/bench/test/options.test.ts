import { expect, test } from 'vitest';
import { parseOptions } from '../src/options.js';
import { WORKLOAD_NAMES } from '../src/workloads.js';

test('every workload runs by default, without peers, for two seconds a round', () => {
  expect(parseOptions([])).toMatchObject({ workloads: WORKLOAD_NAMES, peers: [], seconds: 2 });
});

test('names and --only select workloads, each once', () => {
  expect(parseOptions(['cnn', '--only', 'mlp,dispatch', 'mlp']).workloads).toEqual(['dispatch', 'mlp', 'cnn']);
});

test.each([
  [['threads'], ['threads']],
  [
    ['startup', 'mlp'],
    ['workloads', 'startup'],
  ],
])('%j selects the sections %j', (args, names) => {
  expect(parseOptions(args).sections.map(({ name }) => name)).toEqual(names);
});

test.each([
  [['resnet'], 'no section or workload named "resnet"'],
  [['--peer', 'jax'], 'no peer named "jax"'],
  [['--rounds', '1.5'], '--rounds takes a positive whole number'],
  [['--seconds', 'soon'], '--seconds takes a positive number'],
  [['--fast'], '--fast'],
])('%j is refused, with the usage', (args, message) => {
  expect(() => parseOptions(args)).toThrow(message);
  expect(() => parseOptions(args)).toThrow('Usage:');
});
