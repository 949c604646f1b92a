import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Node 20 has no `using` syntax, so it is compiled away.
  oxc: { target: 'node20' },
  test: {
    include: ['{packages,examples,tools}/*/test/**/*.test.ts'],
    // Built packages load through Node, as they do for users, so each exists once.
    server: { deps: { external: [/\/packages\/[^/]+\/dist\//] } },
    testTimeout: 120_000,
  },
});
