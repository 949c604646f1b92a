import { opFamilies } from '@haft/ops/internal';
import { expect, test } from 'vitest';
import { askPython } from '../support/python.js';

const HEADER = `// Written by \`npm run test:interop -- kernels --update\`.

/** A line names an op that TensorFlow 2.19 cannot run on a CPU, or a type attribute and the dtypes that it cannot take. */
`;
const STORAGE_ONLY = /^(q|float8|resource|variant)/;

function gapsOf(op, kernels) {
  if (kernels.length === 0) return [op.name];
  return Object.entries(op.attrs).flatMap(([attr, { kind, dtypes }]) => {
    const hasKernel = (dtype) => kernels.some((kernel) => kernel[attr]?.includes(dtype) ?? true);
    const missing = kind === 'type' ? dtypes.filter((dtype) => !STORAGE_ONLY.test(dtype) && !hasKernel(dtype)) : [];
    return missing.length === 0 ? [] : [`${op.name}.${attr} ${missing.join(' ')}`];
  });
}

test('the exporter knows which kernels TensorFlow lacks', async () => {
  const ops = [...opFamilies().values()].flat();
  const requests = ops.map(({ name }) => ({ op: name }));
  const replies = await askPython('tensorflow', 'list_kernels.py', requests);
  const lines = ops.flatMap((op, index) => gapsOf(op, replies[index].kernels)).sort();
  const source = `${HEADER}export const MISSING_KERNELS = \`${lines.join('\n')}\`;\n`;
  await expect(source).toMatchFileSnapshot('../../../packages/formats/src/export/missing-kernels.ts');
});
