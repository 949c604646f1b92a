import { defineConfig } from 'vitest/config';

/** The install from git compiles the addon, and the first use of each tool waits for it to be installed. */
const HALF_AN_HOUR = 1_800_000;

export default defineConfig({
  test: {
    include: ['tools/release/checks/*.test.ts'],
    globalSetup: 'tools/release/support/setup.ts',
    // Two files must not install the same tool at once.
    fileParallelism: false,
    testTimeout: HALF_AN_HOUR,
    hookTimeout: HALF_AN_HOUR,
  },
});
