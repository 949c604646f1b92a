import { readFileSync } from 'node:fs';
import { OP_FAMILIES } from '@haft/ops/internal';
import { expect, test } from 'vitest';
import { OPS_PAGE, renderOpsPage } from '../src/docs/ops-page.mjs';

test('docs/ops.md matches the op table', () => {
  expect(readFileSync(OPS_PAGE, 'utf8'), 'docs/ops.md is out of date: run `npm run docs`').toBe(
    renderOpsPage(OP_FAMILIES),
  );
});

test('the page gives each op its dtypes, its gradient and where it runs', () => {
  const lines = renderOpsPage(OP_FAMILIES).split('\n');
  expect(lines).toContain('| CheckNumerics | `T`: floats | yes | native, stateful |');
  expect(lines).toContain('| StringLength | string, int32 | stops | host |');
});
