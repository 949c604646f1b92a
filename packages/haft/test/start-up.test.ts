// What a small script loads decides how soon it starts. These hold for `npm run build`, and not after a plain `tsc`.

import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { runScript } from './support/script.js';

/** The files, and the modules of Node itself, that have been loaded when the statements end. */
async function loadedBy(statements: string): Promise<{ files: string[]; builtIn: string[] }> {
  const { stdout } = await runScript(`
    import * as haft from 'haft';
    ${statements};
    const builtIn = process.moduleLoadList.map((entry) => entry.replace('NativeModule ', ''));
    const session = new (process.getBuiltinModule('node:inspector').Session)();
    const urls = [];
    session.connect();
    session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url));
    session.post('Debugger.enable');
    console.log(JSON.stringify({ urls, builtIn }));
  `);
  const { urls, builtIn } = JSON.parse(stdout);
  const isFile = (url: string) => url.startsWith('file:') && /\.[cm]?js$/.test(url);
  return { files: [...new Set<string>(urls.filter(isFile))].map((url) => fileURLToPath(url)), builtIn };
}

describe('a script that computes one sum', async () => {
  const { files, builtIn } = await loadedBy('haft.tensor([1, 2]).sum().item()');

  test('loads a few files of each package', () => {
    const byPackage = new Map<string, string[]>();
    for (const [folder, file] of files.map((path) => path.split('/dist/'))) {
      byPackage.set(folder, [...(byPackage.get(folder) ?? []), file]);
    }
    expect(byPackage.size).toBeGreaterThan(5);
    const scattered = [...byPackage].filter(([folder, names]) => names.length > (folder.endsWith('ops') ? 8 : 3));
    expect(scattered, "A package that 'haft' imports builds with tools/scripts/src/bundler").toEqual([]);
  });

  test('loads no library, and none of the larger parts of Node', () => {
    expect(files.filter((file) => file.includes('node_modules'))).toEqual([]);
    const large = ['crypto', 'zlib', 'child_process', 'worker_threads', 'http'];
    expect(builtIn.filter((name) => large.includes(name))).toEqual([]);
  });

  test('loads neither the file formats nor the ops that it does not use', () => {
    const formats = files.filter((file) => file.includes('/formats/'));
    expect(formats.reduce((bytes, file) => bytes + statSync(file).size, 0)).toBeLessThan(10_000);
    expect(files.filter((file) => file.includes('families.'))).toEqual([expect.stringMatching(/reduce\.js$/)]);
  });
});

test('require gives the same objects as import, and deferred code shares their classes', async () => {
  const { stdout } = await runScript(`
    import { createRequire } from 'node:module';
    import * as imported from 'haft';
    const required = createRequire(import.meta.url)('haft');
    const error = await required.readNpy('no-such-file.npy').catch((error) => error);
    console.log(required.Tensor === imported.Tensor, error instanceof imported.StatusError, error.code);
  `);
  expect(stdout).toBe('true true NOT_FOUND\n');
});
