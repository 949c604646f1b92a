import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { readCsv, scope, streamCsv } from 'haft';
import { afterAll, describe, expect, test } from 'vitest';
import { runScript } from '../../haft/test/support/script.js';

const folder = mkdtempSync(join(tmpdir(), 'haft-csv-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(content) {
  writeFileSync(join(folder, 'table.csv'), content);
  return join(folder, 'table.csv');
}

const plain = (columns) => Object.fromEntries(Object.entries(columns).map(([name, x]) => [name, [...x.dataSync()]]));
const read = (content, options?) => scope(async () => plain(await readCsv(saved(content), options)));
const dtypesOf = async (content, options?) => Object.values(await readCsv(saved(content), options)).map((x) => x.dtype);

const CLEAN = 'city,area,rooms\nZürich €,1250.5,3\nOslo,,2\nLyon,-0.25,4\n';
const TABLE = { city: ['Zürich €', 'Oslo', 'Lyon'], area: [1250.5, NaN, -0.25], rooms: [3, 2, 4] };
const EUROPEAN = CLEAN.replaceAll(',', ';').replaceAll('.', ',');
const utf16 = (text) => Buffer.from(text, 'utf16le');

test.each([
  ['as it is', CLEAN],
  ['without a last newline', CLEAN.trimEnd()],
  ['with semicolons and decimal commas', EUROPEAN],
  ['with semicolons and decimal points', CLEAN.replaceAll(',', ';')],
  ['with tabs', CLEAN.replaceAll(',', '\t')],
  ['with tabs and decimal commas', EUROPEAN.replaceAll(';', '\t')],
  ['with tabs and quotes', CLEAN.replace(/[^,\n]+/g, '"$&"').replaceAll(',', '\t')],
  ['with bars', CLEAN.replaceAll(',', '|')],
  ['with spaces around cells', CLEAN.replaceAll(',', ' , ')],
  ['with a BOM', `\ufeff${CLEAN}`],
  ['in UTF-16', utf16(`\ufeff${CLEAN.replaceAll(',', '\t').replaceAll('\n', '\r\n')}`)],
  ['in big-endian UTF-16', utf16(`\ufeff${CLEAN}`).swap16()],
  ['in UTF-16 without a BOM', utf16(CLEAN)],
  ['in Windows-1252', Buffer.from(EUROPEAN.replace('€', '\x80'), 'latin1')],
  ['with CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['with CR', CLEAN.replaceAll('\n', '\r')],
  ['with every cell in quotes', CLEAN.replace(/[^,\n]+/g, '"$&"')],
  ['with decimal commas in quotes', CLEAN.replace(/(-?\d+)\.(\d+)/g, '"$1,$2"')],
  ['with thousands', CLEAN.replace('1250.5', '"1,250.5"')],
  ['with European thousands', EUROPEAN.replace('1250', '1.250')],
  ['with spaced thousands and a minus sign', EUROPEAN.replace('1250', '1\u00a0250').replace('-', '−')],
  ['with NA', CLEAN.replace(',,', ',NA,')],
  ['with empty rows', `\n${CLEAN.replace('Oslo', '\n,,\n  \nOslo')},,\n\n`],
  ['with a title', `Flats\n${CLEAN}`],
  ['with a padded title', `Flats;;\n;;\n${EUROPEAN}`],
  ['with a title that has commas', `Flats, by city, 2024\n\n${CLEAN}`],
  ['with notes', `Flats, 2024\nExported: 3 rows\n${EUROPEAN}`],
  ['with a comment', `# city, area, and rooms\n${CLEAN}`],
  ['with Excel’s sep line', `sep=;\r\n${EUROPEAN}`],
  ['with a delimiter after each row', CLEAN.replaceAll('\n', ',\n')],
  ['with a delimiter after each row of data', CLEAN.replace(/(\d)\n/g, '$1,\n')],
  ['with an empty first column', CLEAN.replace(/^(?=.)/gm, ',')],
])('a file %s gives the same table', async (_, content) => {
  expect(await read(content)).toEqual(TABLE);
});

test.each([
  ['x\n1.5\n""\n\n2\n', { x: [1.5, NaN, 2] }],
  ['x\n1,5\n2\n-3,25\n', { x: [1.5, 2, -3.25] }],
  ['Heights\n\nx\n1,5\n2,5\n', { x: [1.5, 2.5] }],
  ['a;b\n1,250;2\n', { a: [1.25], b: [2] }],
  ['a;b\n1.250;0,5\n', { a: [1250], b: [0.5] }],
  ['a,b\n1.250,inf\n', { a: [1.25], b: [Infinity] }],
  [',b\n0,x\n1,y\n', { column1: [0, 1], b: ['x', 'y'] }],
  ['land,2019,2020\nPeru,1,2\n', { land: ['Peru'], 2019: [1], 2020: [2] }],
  [
    'zip,note\n01234,NA\n90210,"a ""b"",\r\nc"\n12,5" pipe\n',
    { zip: ['01234', '90210', '12'], note: ['NA', 'a "b",\nc', '5" pipe'] },
  ],
  ['a,b\n', { a: [], b: [] }],
])('reads %j', async (content, table) => {
  expect(await read(content)).toEqual(table);
});

test('numbers are float32, unless that would change a whole number or overflow', async () => {
  const content = 'a,b,c,d\n16777216,9007199254740993,16777217,1e300\n1,2,,3\n';
  expect(await dtypesOf(content)).toEqual(['float32', 'int64', 'float64', 'float64']);
  expect((await read(content)).b).toEqual([9007199254740993n, 2n]);
});

describe('what is ambiguous or malformed is refused with its line, column and option', () => {
  test.each([
    ['a,b\n"1,250",2\n', "line 2, column 'a'", { decimal: '.' }, { a: [1250], b: [2] }],
    ['a;b\n1;2\n1.250;2\n', "line 3, column 'a'", { decimal: ',' }, { a: [1, 1250], b: [2, 2] }],
    ['a,b\n1,2\n\n?,3\n4,5\n', "line 4, column 'a'", { missing: ['?'] }, { a: [1, NaN, 4], b: [2, 3, 5] }],
    ['a\n1\n2\n3x\n', "line 4, column 'a'", { dtypes: { a: 'string' } }, { a: ['1', '2', '3x'] }],
    ['1,2\n3,4\n', 'line 1, column 1', { header: false }, { column1: [1, 3], column2: [2, 4] }],
    [
      '5.5,iris\n1,rose\n',
      'line 1, column 1',
      { header: false, names: ['n', 's'] },
      { n: [5.5, 1], s: ['iris', 'rose'] },
    ],
    ['s,n\nx,1\nTotal,1\n', 'line 3, column 1', { skipLastRows: 1 }, { s: ['x'], n: [1] }],
    ['s,n\nx,1\n\nSource: us\n', 'line 4, column 2', { skipLastRows: 1 }, { s: ['x'], n: [1] }],
    ['a,a\n1,2\n', 'line 1, column 2', { names: ['a', 'b'] }, { a: [1], b: [2] }],
    [
      'a,b\nr,1,2\ns,3,4\n',
      'line 1, column 3',
      { skipLines: 1, header: false, columns: ['column3'] },
      { column3: [2, 4] },
    ],
    [Buffer.from('a\n\xc3\xa9\n\xe9\n', 'latin1'), 'line 3', { encoding: 'windows-1252' }, { a: ['Ã©', 'é'] }],
  ])('%j', async (content, where, options, table) => {
    const error = await read(content).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringContaining(where) });
    expect(error.message).toContain(Object.keys(options)[0]);
    expect(await read(content, options)).toEqual(table);
  });

  test.each([
    ['a;b\n1.5;1\n2,5;1\n', {}, "line 3, column 'a': '2,5' has another decimal mark"],
    ['a,b\n1,2\n"x\ny",2\n3\n', {}, 'line 5, column 2: this row has 1 cell,'],
    ['a,b\n1,2\n3,4\n5,6,7\n', {}, 'line 4, column 3'],
    ['a,b\n1,2\n3,"4\n5,6\n', {}, 'line 3, column 2: a quote is not closed'],
    ['a\n1.5\n', { dtypes: { a: 'int32' } }, "line 2, column 'a': '1.5' is not a valid int32"],
    ['a\n300\n', { dtypes: { a: 'uint8' } }, 'not a valid uint8'],
    ['a\n1\n', { columns: ['b'] }, "no column 'b'. It has: a"],
    ['a\n1\n', { separator: ';' }, 'no option separator'],
    ['a\n1\n', { encoding: 'klingon' }, 'encoding must be'],
    ['\n\n', {}, 'has no rows'],
    ['PK\x03\x04', {}, 'xlsx'],
  ])('%j with %j', async (content, options, message) => {
    await expect(read(content, options)).rejects.toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringContaining(message),
    });
  });
});

test('any table survives any way of saving it', async () => {
  const text = fc.stringMatching(/^[a-zé][a-zé ,;"\t\n]{0,6}é$/);
  const number = fc.integer({ min: -1e5, max: 1e5 }).map((quarters) => quarters / 4);
  const rows = fc.array(fc.tuple(text, fc.option(number, { nil: NaN }), number), { minLength: 1, maxLength: 8 });
  const style = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t'),
    decimal: fc.constantFrom('.', ','),
    newline: fc.constantFrom('\n', '\r\n'),
    encoding: fc.constantFrom('utf8', 'utf16le', 'latin1'),
    title: fc.constantFrom('', 'A title\n', 'A title, with a comma\n\n'),
  });
  const property = fc.asyncProperty(rows, style, async (table, { delimiter, decimal, newline, encoding, title }) => {
    const spell = (value) =>
      typeof value === 'string' ? value : Number.isNaN(value) ? '' : String(value).replace('.', decimal);
    const quoted = (cell) =>
      /["\n]/.test(cell) || cell.includes(delimiter) ? `"${cell.replaceAll('"', '""')}"` : cell;
    const lines = [['s', 'a', 'b'], ...table].map((row) => row.map(spell).map(quoted).join(delimiter));
    const content = Buffer.from((title + lines.join('\n')).replaceAll('\n', newline), encoding);
    const [s, a, b] = [0, 1, 2].map((column) => table.map((row) => row[column]));
    expect(await read(content)).toEqual({ s, a, b });
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});

describe('streamCsv', () => {
  test('gives the rows in batches of one dtype, on every pass, even if the last row decides', async () => {
    const rows = Array.from({ length: 5000 }, (_, n) => `${n};"é\r\n${n}";1.000`);
    const batches = await streamCsv(saved(Buffer.from(`n;s;x\r\n${rows.join('\r\n')}\r\n16777217;z;0,5`, 'latin1')), {
      batchSize: 2000,
    });
    expect(batches.size).toBe(3);
    for (const _ of [1, 2]) {
      const seen = [];
      for await (const batch of batches) seen.push(plain(batch));
      expect(seen.map(({ n }) => [n.length, n.at(-1)])).toEqual([
        [2000, 1999n],
        [2000, 3999n],
        [1001, 16777217n],
      ]);
      expect(seen.flatMap(({ s }) => s).slice(0, -1)).toEqual(rows.map((__, n) => `é\n${n}`));
      expect(seen[0].x[0]).toBe(1000);
    }
    saved('n;s;x\n1;a;1\n');
    await expect(batches.pass(0).next()).rejects.toMatchObject({ code: 'DATA_LOSS' });
  });

  test('reads a file that is larger than the heap', async () => {
    const path = saved(`n,text\n${`1,${'x'.repeat(4000)}\n`.repeat(8000)}`);
    const script = `
      import { scope, streamCsv } from 'haft';
      let total = 0;
      for await (const { n } of await streamCsv(${JSON.stringify(path)}, { columns: ['n'] })) total += scope(() => n.sum().item());
      console.log(total);
    `;
    expect((await runScript(script, { flags: ['--max-old-space-size=24'] })).stdout).toBe('8000\n');
  });
});
