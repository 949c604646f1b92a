// Packs the release once, and serves it for all the checks.

import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { packWorkspace } from '../../scripts/src/release/pack.mjs';
import { providePnpm } from '../../scripts/src/setup/pnpm.mjs';
import { Registry } from './registry.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** A folder outside the checkout, which is removed at the end. */
    scratch: string;
    tarballs: string;
    /** The address of a registry that has only the libraries that Haft needs. */
    withoutHaft: string;
    /** The address of one that has the release too. */
    withHaft: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'haft-release-')));
  const tarballs = join(scratch, 'tarballs');
  const registries = [new Registry(scratch), new Registry(scratch)];
  async function tearDown(): Promise<void> {
    for (const registry of registries) await registry.stop();
    rmSync(scratch, { recursive: true });
  }

  try {
    await providePnpm();
    await packWorkspace(tarballs);
    for (const registry of registries) await registry.start();
    await registries[1].publish(tarballs);
  } catch (error) {
    await tearDown();
    throw error;
  }
  project.provide('scratch', scratch);
  project.provide('tarballs', tarballs);
  project.provide('withoutHaft', registries[0].url);
  project.provide('withHaft', registries[1].url);
  return tearDown;
}
