import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { opFamilies } from '@haft/ops/internal';
import { describe, expect, test } from 'vitest';
import { API_FOLDER, renderApiPages } from '../src/docs/api-pages.mjs';
import { OPS_PAGE, renderOpsPage } from '../src/docs/ops-page.mjs';
import { readPublicApi } from '../src/docs/public-api.mjs';

test('docs/ops.md matches the op table', () => {
  expect(readFileSync(OPS_PAGE, 'utf8'), 'docs/ops.md is out of date: run `npm run docs`').toBe(
    renderOpsPage(opFamilies()),
  );
});

test('the page gives each op its dtypes, its gradient and where it runs', () => {
  const lines = renderOpsPage(opFamilies()).split('\n');
  expect(lines).toContain('| CheckNumerics | `T`: floats | yes | native, stateful |');
  expect(lines).toContain('| StringLength | string, int32 | stops | host |');
});

describe('the API reference', () => {
  const packages = readPublicApi();
  const pages = renderApiPages(packages);

  test('matches the source', () => {
    const written = readdirSync(API_FOLDER).map((name) => [name, readFileSync(join(API_FOLDER, name), 'utf8')]);
    expect(Object.fromEntries(written), 'docs/api is out of date: run `npm run docs`').toEqual(pages);
  });

  test('has a doc comment for every export', () => {
    const entries = packages.flatMap(({ entries }) => entries);
    const inGroups = entries.filter(({ kind }) => kind === 'group').flatMap(({ members }) => members);
    expect([...entries, ...inGroups].filter(({ comment }) => !comment).map(({ name }) => name)).toEqual([]);
  });

  test('has every value that haft exports when it runs', async () => {
    const { entries } = packages.find(({ name }) => name === 'haft');
    expect(entries.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(await import('haft'))));
  });

  test('gives a name as it is exported, and no private member', () => {
    expect(pages['tensor.md']).toContain('`randomNormal');
    expect(pages['tensor.md']).toContain('`linalg.det');
    expect(pages['tensor.md']).not.toContain('#handle');
  });
});
