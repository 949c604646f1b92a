import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { readWorkspace } from './tools/scripts/src/support/workspace.mjs';

/** Points every entry point at its built file, so that a test may import any package without depending on it. */
function entryPointAliases(): { find: RegExp; replacement: string }[] {
  return readWorkspace()
    .filter(({ group }) => group === 'packages')
    .flatMap(({ folder, manifest }) =>
      Object.entries(manifest.exports ?? {}).map(([subpath, target]) => ({
        find: new RegExp(`^${manifest.name}${subpath.slice(1)}$`),
        replacement: join(folder, typeof target === 'string' ? target : target.default),
      })),
    );
}

export default defineConfig({
  // Node 20 has no `using` syntax, so it is compiled away.
  oxc: { target: 'node20' },
  resolve: { alias: entryPointAliases() },
  test: {
    include: ['{packages,examples,tools}/*/test/**/*.test.ts', 'fixtures/conformance/*.test.mjs'],
    // Built packages load through Node, as they do for users, so each exists once.
    server: { deps: { external: [/\/packages\/[^/]+\/dist\//] } },
    testTimeout: 300_000,
    // The default leaves a core idle, which on two cores doubles the time.
    maxWorkers: '100%',
  },
});
