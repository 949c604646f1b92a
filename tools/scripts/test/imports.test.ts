import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findImportProblems } from '../src/lint/imports.mjs';

const PACKAGES = ['core', 'compiler', 'ops', 'backend-cpu', 'backend-cuda', 'tensor', 'data', 'nn', 'haft'];
const FOLDERS = [...PACKAGES.map((name) => `packages/${name}`), 'examples/demo', 'tools/timer'];

function manifestOf(folder: string, fields: object = {}): string {
  const name = basename(folder) === 'haft' ? 'haft' : `@haft/${basename(folder)}`;
  return JSON.stringify({ name, exports: { '.': './index.js', './internal': './internal.js' }, ...fields });
}

/** Checks a small, sound workspace to which these files are added. */
function problemsWith(changes: Record<string, string>): string[] {
  const manifests = Object.fromEntries(FOLDERS.map((folder) => [`${folder}/package.json`, manifestOf(folder)]));
  const root = mkdtempSync(join(tmpdir(), 'haft-imports-'));
  try {
    for (const [path, text] of Object.entries({ 'package.json': '{}', ...manifests, ...changes })) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
    return findImportProblems(root);
  } finally {
    rmSync(root, { recursive: true });
  }
}

/** The problems in one source file of a package that declares the given dependency. */
function sourceProblems(folder: string, source: string, dependency?: string): string[] {
  const dependencies = dependency ? { [dependency]: '*' } : {};
  const files = { [`${folder}/package.json`]: manifestOf(folder, { dependencies }), [`${folder}/src/a.ts`]: source };
  return problemsWith(files).filter((problem) => problem.startsWith(`${folder}/src/a.ts`));
}

describe('source', () => {
  test.each([
    ['packages/ops', '@haft/compiler/internal', '@haft/compiler'],
    ['packages/backend-cpu', '@haft/compiler', '@haft/compiler'],
    ['packages/backend-cpu', '../build/addon.node', undefined],
    ['packages/data', 'node:fs', undefined],
    ['packages/data', 'library/part', 'library'],
    ['packages/core', './b.js', undefined],
    ['examples/demo', 'haft', 'haft'],
    ['tools/timer', '@haft/compiler/internal', '@haft/compiler'],
  ])('%s may import %s', (folder, specifier, dependency) => {
    expect(sourceProblems(folder, `import '${specifier}';`, dependency)).toEqual([]);
  });

  test.each([
    ['packages/compiler', '@haft/ops', '@haft/ops', 'not above'],
    ['packages/nn', '@haft/data', '@haft/data', 'not above'],
    ['packages/backend-cpu', '@haft/ops', '@haft/ops', 'a device uses only'],
    ['packages/backend-cuda', '@haft/ops', '@haft/ops', 'a device uses only'],
    ['packages/haft', '@haft/backend-cuda', '@haft/backend-cuda', 'opt-in'],
    ['packages/haft', '@haft/timer', '@haft/timer', 'only tools'],
    ['packages/core', 'node:util', undefined, 'outside Node'],
    ['packages/core', 'fs', undefined, 'outside Node'],
    ['packages/ops', '@haft/core', undefined, 'not among'],
    ['packages/ops', 'library', undefined, 'not among'],
    ['packages/ops', '@haft/core/dist/shape.js', '@haft/core', 'no such entry point'],
    ['packages/ops', '../../core/src/index.js', '@haft/core', 'leaves'],
    ['packages/ops', '../test/helper.js', undefined, 'leaves'],
    ['packages/ops', '../../backend-cpu/build/addon.node', undefined, 'leaves'],
    ['examples/demo', '@haft/tensor/internal', '@haft/tensor', 'only public'],
  ])('%s may not import %s', (folder, specifier, dependency, reason) => {
    expect(sourceProblems(folder, `import '${specifier}';`, dependency)).toEqual([expect.stringContaining(reason)]);
  });

  test.each([
    `import type { Op } from '@haft/ops';`,
    `export * from '@haft/ops';`,
    `type Op = import('@haft/ops').Op;`,
    `async function load() { await import('@haft/ops'); }`,
    `require('@haft/ops');`,
    `createRequire(import.meta.url)('@haft/ops');`,
  ])('%s is an import', (statement) => {
    expect(sourceProblems('packages/compiler', `\n${statement}`)).toEqual([
      expect.stringContaining(`a.ts:2: may not import '@haft/ops'`),
    ]);
  });

  test('comments, strings and tests are not checked', () => {
    const files = {
      'packages/core/src/a.ts': `// import 'haft';\nconst advice = "import 'haft'";`,
      'packages/core/test/a.test.ts': `import 'haft';`,
    };
    expect(problemsWith(files)).toEqual([]);
  });

  test('a published package cannot import a development dependency', () => {
    const files = {
      'packages/ops/package.json': manifestOf('packages/ops', { devDependencies: { '@haft/core': '*' } }),
      'packages/ops/src/deep/a.ts': `import '@haft/core';`,
    };
    expect(problemsWith(files)).toEqual([expect.stringContaining('not among')]);
  });
});

describe('manifests', () => {
  test.each(['dependencies', 'devDependencies', 'peerDependencies', 'optionalDependencies'])(
    '%s follow the order',
    (field) => {
      const manifest = manifestOf('packages/ops', { [field]: { '@haft/tensor': '*' } });
      expect(problemsWith({ 'packages/ops/package.json': manifest })).toEqual([expect.stringContaining('not above')]);
    },
  );

  test('core has no dependencies', () => {
    const manifest = manifestOf('packages/core', { dependencies: { library: '*' } });
    expect(problemsWith({ 'packages/core/package.json': manifest })).toEqual([expect.stringContaining('library')]);
  });

  test('the root has no workspace dependencies', () => {
    const manifest = JSON.stringify({ devDependencies: { '@haft/core': 'workspace:^' } });
    expect(problemsWith({ 'package.json': manifest })).toEqual([expect.stringContaining('from git')]);
  });

  test('a new package needs a place in the order', () => {
    const files = { 'packages/novel/package.json': manifestOf('packages/novel') };
    expect(problemsWith(files)).toEqual([expect.stringContaining('needs a place')]);
  });
});
