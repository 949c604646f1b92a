import { defineConfig } from 'vitest/config';
import base from '../../../../vitest.config.js';

/** The tests that need nothing of the test driver's. They use the libraries that `cuda()` finds. */
const FILES = ['kernels', 'training', 'corpus', 'models', 'kit'];

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: FILES.map((name) => `packages/backend-cuda/test/${name}.test.ts`),
    env: { HAFT_TEST_GPU: '1' },
    globalSetup: 'packages/backend-cuda/test/gpu/announce.ts',
  },
});
