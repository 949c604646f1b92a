import { resolve } from 'node:path';
import { buildPackages } from '../setup/build.mjs';
import { writeGpuArchive } from '../setup/gpu-archive.mjs';
import { Failure } from '../support/failure.mjs';
import { test } from './test.mjs';

/**
 * `npm run test:gpu [-- vitest args]`
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export function testGpu(args) {
  return test(['--config', 'packages/backend-cuda/test/gpu/vitest.config.ts', ...args]);
}

/**
 * `npm run pack:gpu [-- FILE]`
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function packGpu(args) {
  const [file = 'haft-gpu.tar.xz'] = args;
  if (args.length > 1 || file.startsWith('-')) throw new Failure('Usage: npm run pack:gpu [-- FILE]');
  await buildPackages();
  const path = resolve(process.env.INIT_CWD ?? '.', file);
  const bytes = await writeGpuArchive(path);
  console.log(
    `Wrote ${path} (${(bytes / 1e6).toFixed(1)} MB). On the GPU's host, unpack it with \`tar -xf\` and type:`,
  );
  console.log('  haft-gpu/run test\n  haft-gpu/run bench');
  return 0;
}
