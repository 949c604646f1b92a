import { execFileSync } from 'node:child_process';
import { jit, memory, rawOp, scope, strings, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { settled } from './support/settle.js';

describe.each(contextsUnderTest)('strings on $name', ({ context }) => {
  const words = [' Élan 1', 'b,c '];

  test.each([
    ['join', (x) => strings.join([x, '!'], { separator: '-' }), words, [' Élan 1-!', 'b,c -!']],
    ['reduceJoin', (x) => strings.reduceJoin(x, { separator: '|' }), words, ' Élan 1|b,c '],
    ['lower', strings.lower, words, [' élan 1', 'b,c ']],
    ['upper', strings.upper, ['é'], ['É']],
    ['strip', strings.strip, words, ['Élan 1', 'b,c']],
    ['length', strings.length, words, [7, 4]],
    ['length in bytes', (x) => strings.length(x, { unit: 'byte' }), words, [8, 4]],
    ['substr', (x) => strings.substr(x, 1, 2), words, ['Él', ',c']],
    ['split', (x) => strings.split(x).values, words, ['Élan', '1', 'b,c']],
    ['split at commas', (x) => strings.split(x, { separator: ',' }).shape, words, [2n, 2n]],
    ['split nowhere', (x) => strings.split(x, { maxSplit: 0 }).values, words, words],
    ['regexReplace', (x) => strings.regexReplace(x, '(\\w),(\\w)', '\\2\\1'), words, [' Élan 1', 'cb ']],
    ['regexFullMatch', (x) => strings.regexFullMatch(x, '.*\\d'), words, [true, false]],
    ['toNumber', (x) => strings.toNumber(x, { dtype: 'int64' }), ['-9007199254740993'], [-9007199254740993n]],
    ['asString', (x) => strings.asString(x, { precision: 1, width: 5 }), [0.25, -0.75], ['  0.2', ' -0.8']],
    // From TensorFlow's documentation.
    ['toHashBucket', (x) => strings.toHashBucket(x, 3), ['Hello', 'TensorFlow', '2.x'], [0n, 2n, 2n]],
  ])('%s works eagerly and with a free size, and leaks nothing', async (_, fn, values, expected) => {
    const before = await settled(memory);
    await scope(async () => {
      const x = tensor(values, { context });
      using jitted = jit((input) => fn(input), { signature: [{ dtype: x.dtype, shape: [null] }] });
      expect(await fn(x).toArray()).toEqual(expected);
      expect(await jitted(x).toArray()).toEqual(expected);
    });
    expect(memory()).toEqual(before);
  });
});

// The expected text is what C's printf writes.
test.each([
  [[0.5, 1.5, 2.5, 1e22], { precision: 0 }, ['0', '2', '2', '10000000000000000000000']],
  [[9.9999999, 0, 1e-310], { scientific: true }, ['1.000000e+01', '0.000000e+00', '1.000000e-310']],
  [[1e23], { scientific: true, precision: 15 }, ['9.999999999999999e+22']],
  [[100000, 999999.5, 0.0001, 0.00001, 0], { shortest: true }, ['100000', '1e+06', '0.0001', '1e-05', '0']],
  [[-1.5, Infinity], { width: 6, fill: '0', precision: 1 }, ['-001.5', '   inf']],
  [[1], { width: 4, fill: '-', precision: 0 }, ['1   ']],
  [[1], { fill: '+', precision: 0 }, ['+1']],
])('AsString of %j with %j', async (values, attrs, expected) => {
  expect(await rawOp('AsString', [tensor(values, { dtype: 'float64' })], attrs)[0].toArray()).toEqual(expected);
});

test('a pattern that would make a backtracking engine hang takes linear time', () => {
  const text = 'a'.repeat(50_000);
  expect(strings.regexFullMatch(text, '(a+)+b').item()).toBe(false);
  expect(strings.regexReplace(text, '(a*)*[bc]', '').item()).toBe(text);
});

test('importing haft does not load the regex engine', () => {
  const program = `require('haft'); console.log(Object.keys(require.cache).some((file) => file.includes('re2js')))`;
  const options = { cwd: new URL('..', import.meta.url), encoding: 'utf8' };
  expect(execFileSync(process.execPath, ['-e', program], options).trim()).toBe('false');
});
