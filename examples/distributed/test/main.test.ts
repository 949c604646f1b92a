import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { launch, ranks, scratch } from '../../../packages/distributed/test/launch.js';

test('two ranks read nine digits in ten after one epoch on a tenth of them', async () => {
  const [example, out] = [fileURLToPath(new URL('..', import.meta.url)), scratch()];
  const args = [example, '--epochs', '1', '--limit', '6000', '--out', out];
  const { status, stdout, stderr } = await launch(await ranks(2), args);
  expect(status, stderr).toBe(0);
  expect(stdout).toMatch(/^training on 6000 images, 3000 on each of 2 ranks\nepoch 1\/1 .*\ntest accuracy .*\n$/);
  expect(Number(/test accuracy ([\d.]+)%/.exec(stdout)[1])).toBeGreaterThan(90);
  expect(readdirSync(out).sort()).toEqual(['checkpoint.safetensors', 'model.safetensors']);
});
