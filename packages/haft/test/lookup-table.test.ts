import { jit, LookupTable, memory, rawOp, scope, tensor, variable } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { settled } from './support/settle.js';

const failure = (code, message) => expect.objectContaining({ code, message: expect.stringMatching(message) });

describe.each(contextsUnderTest)('lookup tables on $name', ({ context }) => {
  const text = (values) => tensor(values, { context });
  const longs = (values) => tensor(values, { dtype: 'int64', context });
  const TYPES = { key_dtype: 'string', value_dtype: 'int64' };
  const vocabulary = () => new LookupTable(['a', 'é', ''], longs([1, 2, 3]), { defaultValue: -1 });

  test('finds, inserts, removes and lists', async () => {
    using table = vocabulary();
    expect(await table.lookup([['é'], ['z'], ['']]).toArray()).toEqual([[2n], [-1n], [3n]]);
    table.remove(['a', 'missing']).insert(['z', 'é'], [7, 8]);
    const { keys, values } = table.entries();
    expect(await keys.toArray()).toEqual(['é', '', 'z']);
    expect(await values.toArray()).toEqual([8n, 3n, 7n]);
    expect(table.size().item()).toBe(3n);
  });

  test('tells 64-bit keys apart, and holds vectors', async () => {
    const values = tensor([1, 2, 3, 4], { shape: [2, 2], context });
    using table = new LookupTable([2n ** 60n, 2n ** 60n + 1n], values, { defaultValue: 9 });
    expect([...table.lookup([2n ** 60n + 1n, 0n]).dataSync()]).toEqual([3, 4, 9, 9]);
  });

  test('keeps its place among the effects of a jitted function, on every call', async () => {
    using table = vocabulary();
    const count = (words) => table.insert(words, table.lookup(words).add(10)).lookup(words);
    const step = jit(count, { signature: [{ dtype: 'string', shape: [null] }] });
    expect(await step(text(['a', 'new'])).toArray()).toEqual([11n, 9n]);
    expect(await step(text(['new'])).toArray()).toEqual([19n]);
    table.dispose();
    expect(() => step(text(['a']))).toThrow(failure('FAILED_PRECONDITION', /disposed/));
    expect(() => table.size()).toThrow(failure('FAILED_PRECONDITION', /disposed/));
  });

  test('outlives the scope or the trace that made it, and leaks nothing', async () => {
    const before = await settled(memory);
    let table: LookupTable;
    scope(() => {
      using find = jit((key) => {
        table ??= vocabulary();
        return table.lookup(key);
      });
      expect(find(text('é')).item()).toBe(2n);
    });
    expect(scope(() => table.lookup('a').item())).toBe(1n);
    table.dispose();
    expect(memory()).toEqual(before);
  });

  test('rejects keys, values and defaults that do not fit', () => {
    using table = vocabulary();
    expect(() => table.lookup(longs([1]))).toThrow(failure('INVALID_ARGUMENT', /maps string to int64, not int64/));
    expect(() => table.insert(['a', 'b'], [1])).toThrow(failure('INVALID_ARGUMENT', /shape \[2\], not \[1\]/));
    expect(() => new LookupTable(['a', 'b'], [1])).toThrow(failure('INVALID_ARGUMENT', /values must have shape/));
    expect(() => new LookupTable([1], [1], { defaultValue: [1, 2] })).toThrow(/default_value/);
    expect(() => rawOp('LookupTableSizeV2', [variable(longs(1))])).toThrow(/not a lookup table/);
  });

  test.each(['HashTableV2', 'AnonymousHashTable'])('%s is filled once, and then never changes', async (op) => {
    const [table] = rawOp(op, [], TYPES, { context });
    const find = () => rawOp('LookupTableFindV2', [table, text(['b', 'c']), longs(0)])[0].toArray();
    const fill = (keys, values) => rawOp('InitializeTableV2', [table, text(keys), longs(values)]);
    expect(find).toThrow(failure('FAILED_PRECONDITION', /not been initialized/));
    expect(() => fill(['b', 'b'], [1, 2])).toThrow(failure('FAILED_PRECONDITION', /"b" is given two values/));
    fill(['a', 'b', 'b'], [1, 2, 2]);
    fill(['a', 'b'], [1, 2]);
    expect(await find()).toEqual([2n, 0n]);
    expect(() => fill(['c'], [3])).toThrow(failure('FAILED_PRECONDITION', /already filled/));
    expect(() => rawOp('LookupTableRemoveV2', [table, text('a')])).toThrow(failure('UNIMPLEMENTED', /cannot change/));
  });

  test.each(['MutableHashTableV2', 'MutableHashTableOfTensorsV2', 'AnonymousMutableHashTable'])(
    '%s makes a new table on each run, whose contents an import replaces',
    async (op) => {
      const run = jit((keys, values) => {
        const [table] = rawOp(op, [], TYPES);
        const [size] = rawOp('LookupTableSizeV2', [table]);
        rawOp('LookupTableInsertV2', [table, text('old'), longs(1)]);
        rawOp('LookupTableImportV2', [table, keys, values]);
        return [size, rawOp('LookupTableFindV2', [table, text(['old', 'a', 'b']), longs([7, 8, 9])])[0]];
      });
      run(text(['b']), longs([4]));
      const [size, found] = run(text(['a']), longs([5]));
      expect([size.item(), await found.toArray()]).toEqual([0n, [7n, 5n, 9n]]);
    },
  );
});
