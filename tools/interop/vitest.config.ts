import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

/** The first check of each runtime waits for it to be installed. */
const AN_HOUR = 3_600_000;

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['tools/interop/checks/*.test.ts'],
    // Two files must not install the same environment at once.
    fileParallelism: false,
    testTimeout: AN_HOUR,
    hookTimeout: AN_HOUR,
  },
});
