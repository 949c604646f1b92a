import { placeLifetimes } from '@haft/compiler/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';

const MIB = 2 ** 20;
const lifetime = (bytes, first, last) => ({ bytes, first, last, offset: -1 });

test('blocks that are alive at once never share a byte, whatever their sizes', () => {
  const bytes = fc.oneof(fc.integer({ min: 1, max: 500 }), fc.integer({ min: 60_000, max: 300_000 }));
  const spans = fc.array(fc.tuple(bytes, fc.nat(30), fc.nat(8)), { maxLength: 60, size: 'max' });
  const property = fc.property(spans, (drawn) => {
    const blocks = drawn.map(([size, first, length]) => lifetime(size, first, first + length));
    const total = placeLifetimes(blocks.sort((a, b) => a.first - b.first));
    const clashes = (a, b) =>
      a.first <= b.last && b.first <= a.last && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
    expect(blocks.filter((a) => blocks.some((b) => a !== b && clashes(a, b)))).toEqual([]);
    expect(blocks.filter(({ offset, bytes }) => offset < 0 || offset % 64 !== 0 || offset + bytes > total)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a small block that lives long does not push a large one aside', () => {
  expect(placeLifetimes([lifetime(MIB, 0, 1), lifetime(64, 1, 3), lifetime(2 * MIB, 2, 3)])).toBe(2 * MIB + 64);
});

test('offsets keep an alignment that all sizes have', () => {
  const blocks = [3, 700, 1, 300, 5, 257, 2].map((units, index) => lifetime(256 * units, index, index + 2));
  placeLifetimes(blocks);
  expect(blocks.filter(({ offset }) => offset % 256 !== 0)).toEqual([]);
});
