import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  CLIENTS,
  compile,
  haftConfig,
  PACKAGE,
  ROOT,
  run,
  runClient,
  STRICT,
  scratchFolder,
} from './support/programs.js';

const folder = scratchFolder();
const [include, lib, pkgConfig] = haftConfig('--includedir', '--libdir', '--pkgconfigdir');
const headers = readdirSync(include, { recursive: true }).filter((path) => path.endsWith('.h'));
const library = join(lib, 'libtensorflow.so.2');

async function exportedSymbols() {
  const { stdout } = await run('nm', ['--dynamic', '--defined-only', '--with-symbol-versions', library]);
  return [...stdout.matchAll(/^\w+ [^A] (\S+)$/gm)].map(([, name]) => name).sort();
}

test.each([
  ['cc', 'c', '-std=c11'],
  ['c++', 'c++', '-std=c++17'],
])('%s takes each header alone', async (compiler, language, standard) => {
  const paths = headers.map((header) => join(include, header));
  const { stderr } = await run(compiler, [
    standard,
    ...STRICT,
    `-I${include}`,
    '-fsyntax-only',
    '-x',
    language,
    ...paths,
  ]);
  expect(stderr).toBe('');
});

test("it exports what the headers declare and nothing else, under TensorFlow's version", async () => {
  const text = headers
    .filter((header) => header.startsWith('tensorflow/c/'))
    .map((header) => readFileSync(join(include, header), 'utf8'));
  const declared = [...text.join('\n').matchAll(/^\w[\w *]*[ *](TFE?_\w+)\(/gm)].map(([, name]) => name);
  expect(await exportedSymbols()).toEqual(declared.map((name) => `${name}@@VERS_1.0`).sort());
  const needed = readFileSync(join(CLIENTS, 'functions.txt'), 'utf8').trim().split('\n');
  expect(needed.filter((name) => !declared.includes(name))).toEqual([]);
});

test.each(['libtensorflow', 'libtensorflow_framework'])("%s has TensorFlow's soname", async (name) => {
  const { stdout } = await run('readelf', ['--dynamic', join(lib, `${name}.so`)]);
  expect(stdout).toContain(`soname: [${name}.so.2]`);
});

test("the manual's program prints what it says, built with the flags in the pkg-config file", async () => {
  const [, source] = /^```c\n(.*?)^```/ms.exec(readFileSync(join(ROOT, 'docs/c-api.md'), 'utf8'));
  writeFileSync(join(folder, 'manual.c'), source);
  // They are expanded here, since pkg-config may not be installed.
  const file = readFileSync(join(pkgConfig, 'haft.pc'), 'utf8');
  const field = (name) =>
    name === 'pcfiledir' ? pkgConfig : expand(new RegExp(`^${name}[=:] ?(.*)`, 'm').exec(file)[1]);
  const expand = (text) => text.replace(/\$\{(\w+)\}/g, (_, name) => field(name));
  const flags = [...STRICT, ...`${field('Cflags')} ${field('Libs')}`.split(' ')];
  const program = await compile(join(folder, 'manual.c'), join(folder, 'manual'), flags);
  expect(await runClient(program)).toBe(`${/prints: (.*) \*\//.exec(source)[1]}\n`);
});

test('a copy of the library says how to find the runtime, and then finds it', async () => {
  const elsewhere = join(folder, 'a/b/lib');
  mkdirSync(elsewhere, { recursive: true });
  copyFileSync(library, join(elsewhere, 'libtensorflow.so.2'));
  const flags = [`-I${include}`, `-L${lib}`, '-ltensorflow'];
  const program = await compile(join(CLIENTS, 'variables.c'), join(folder, 'variables'), flags);
  const env = { LD_LIBRARY_PATH: elsewhere };
  await expect(runClient(program, [], env)).rejects.toThrow(/UNAVAILABLE.*HAFT_C_API_DIR/);
  const expected = readFileSync(join(CLIENTS, 'variables.expected'), 'utf8');
  expect(await runClient(program, [], { ...env, HAFT_C_API_DIR: PACKAGE })).toBe(expected);
});

test('haft-config refuses an unknown option', async () => {
  const command = run(process.execPath, [join(PACKAGE, 'bin/haft-config.js'), '--cflag']);
  await expect(command).rejects.toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('--cflags') });
});
