import { readFileSync } from 'node:fs';
import { opFamilies } from '@haft/ops/internal';
import { expect, test } from 'vitest';
import { OPS_PAGE, renderOpsPage } from '../src/docs/ops-page.mjs';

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
