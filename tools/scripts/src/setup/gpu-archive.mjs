// Packs the built checkout, this Node and vitest, so that the GPU's tests and benchmarks run with nothing installed.

import {
  existsSync,
  mkdtempSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { Failure } from '../support/failure.mjs';
import { ROOT } from '../support/paths.mjs';
import { findProgram, runStep } from '../support/programs.mjs';
import { readManifest, readWorkspace } from '../support/workspace.mjs';

const MAX_BYTES = 50e6;

/** It uses only the shell's own commands, so it needs no PATH. */
const RUN = `#!/bin/sh
case $0 in */*) cd "\${0%/*}" || exit ;; esac
task=$1
[ $# -gt 0 ] && shift
case $task in
  test) exec ./node node_modules/vitest/vitest.mjs run --config packages/backend-cuda/test/gpu/vitest.config.ts "$@" ;;
  bench) exec ./node tools/bench/dist/main.js --device cuda "$@" ;;
  *) echo 'Usage: run test [vitest arguments], or run bench [--help]' >&2; exit 2 ;;
esac
`;

const SHARED = [
  ...['LICENSE', 'package.json', 'tsconfig.base.json', 'vitest.config.ts', 'docs/cuda.md'],
  ...['fixtures/conformance/compare.mjs', 'fixtures/conformance/ops', 'fixtures/models/made'],
  ...['tools/bench/peers', 'tools/scripts/src'],
];
const OF_EACH_PACKAGE = ['package.json', 'tsconfig.json', 'dist', 'test', 'node_modules'];
const TEST_TOOLS = ['vitest', 'fast-check'];
/** Vite loads this large addon only for style sheets. */
const UNUSED_DEPENDENCY = /^(lightningcss|@types\/)/;
const LEFT_OUT = ['*.map', '*.d.ts', '*.d.mts', '.tsbuildinfo', '__pycache__', 'packages/backend-cuda/test/driver'];

/**
 * Adds the folder in pnpm's store of each of these dependencies, and of all that they need.
 * @param {string} modules The `node_modules` that links to them.
 * @param {string[]} names
 * @param {Set<string>} folders
 * @returns {void}
 */
function addDependencies(modules, names, folders) {
  for (const name of names.filter((each) => !UNUSED_DEPENDENCY.test(each) && existsSync(join(modules, each)))) {
    const folder = realpathSync(join(modules, name));
    const siblings = folder.slice(0, -name.length - 1);
    if (!siblings.includes('/.pnpm/') || folders.has(siblings)) continue;
    folders.add(siblings);
    const { dependencies, optionalDependencies } = readManifest(folder);
    addDependencies(siblings, Object.keys({ ...dependencies, ...optionalDependencies }), folders);
  }
}

/** @returns {string[]} Relative to the root. */
function pathsToPack() {
  const packages = readWorkspace().filter(
    ({ group, manifest }) => group === 'packages' || ['@haft/bench', '@haft/scripts'].includes(manifest.name),
  );
  /** @type {Set<string>} */
  const store = new Set();
  addDependencies(join(ROOT, 'node_modules'), TEST_TOOLS, store);
  for (const { folder, manifest } of packages) {
    addDependencies(join(folder, 'node_modules'), Object.keys(manifest.dependencies ?? {}), store);
  }
  const paths = [
    ...[...SHARED, ...TEST_TOOLS.map((name) => `node_modules/${name}`)].map((path) => join(ROOT, path)),
    ...packages.flatMap(({ folder }) => OF_EACH_PACKAGE.map((name) => join(folder, name))),
    ...store,
  ];
  return paths.filter((path) => existsSync(path)).map((path) => relative(ROOT, path));
}

/**
 * @param {string} path
 * @returns {Promise<number>} The archive's size in bytes.
 */
export async function writeGpuArchive(path) {
  for (const program of ['tar', 'xz']) {
    if (!findProgram([program])) throw new Failure(`Packing needs ${program}, which is not on PATH.`);
  }
  const staging = mkdtempSync(join(tmpdir(), 'haft-gpu-'));
  const partial = `${path}.${process.pid}`;
  try {
    writeFileSync(join(staging, 'run'), RUN, { mode: 0o755 });
    symlinkSync(process.execPath, join(staging, 'node'));
    // Names get the prefix, but the targets of symbolic links do not.
    const naming = ['--transform=s,^,haft-gpu/,S', '--owner=0', '--group=0'];
    const excluded = LEFT_OUT.map((pattern) => `--exclude=${pattern}`);
    await runStep('Packing', 'tar', ['-cf', partial, ...naming, ...excluded, ...pathsToPack()]);
    await runStep('Packing', 'tar', ['-rf', partial, ...naming, '--dereference', '-C', staging, 'run', 'node']);
    const filter = process.arch === 'x64' ? ['--x86'] : [];
    await runStep('Compressing', 'xz', ['--threads=0', ...filter, '--lzma2=preset=6', partial]);
    const { size } = statSync(`${partial}.xz`);
    if (size >= MAX_BYTES) throw new Failure(`The archive would have ${size} bytes, and must stay under ${MAX_BYTES}.`);
    renameSync(`${partial}.xz`, path);
    return size;
  } finally {
    for (const each of [staging, partial, `${partial}.xz`]) rmSync(each, { recursive: true, force: true });
  }
}
