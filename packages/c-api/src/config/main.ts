// The command haft-config, which prints what a compiler needs to use the library.

import { readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const INCLUDE = fileURLToPath(new URL('../../include', import.meta.url));
const LIB = fileURLToPath(new URL('../lib', import.meta.url));

const OPTIONS: ReadonlyMap<string, { readonly text: string; readonly help: string }> = new Map([
  ['--cflags', { text: `-I${INCLUDE}`, help: 'the flags for compiling' }],
  ['--libs', { text: `-L${LIB} -Wl,-rpath,${LIB} -ltensorflow`, help: 'the flags for linking' }],
  ['--includedir', { text: INCLUDE, help: 'the folder that holds tensorflow/c' }],
  ['--libdir', { text: LIB, help: 'the folder of libtensorflow.so' }],
  ['--pkgconfigdir', { text: join(LIB, 'pkgconfig'), help: 'the folder of haft.pc and tensorflow.pc' }],
]);

const USAGE = [
  'Usage: haft-config OPTION...',
  'For example: cc program.c $(npx haft-config --cflags --libs)',
  '',
  ...Array.from(OPTIONS, ([name, { help }]) => `  ${name.padEnd(16)}${help}`),
].join('\n');

/** Links this Node beside the library, so that a program also runs where Node is not on PATH. */
function recordNode(): void {
  const link = join(LIB, 'node');
  try {
    if (readlinkSync(link) === process.execPath) return;
  } catch {
    // There is none yet.
  }
  try {
    symlinkSync(process.execPath, `${link}.${process.pid}`);
    renameSync(`${link}.${process.pid}`, link);
  } catch {
    // The installation is read-only, and the library falls back on PATH.
  }
}

const args = process.argv.slice(2);
const unknown = args.find((arg) => !OPTIONS.has(arg));
if (unknown === '--help' || unknown === '-h') {
  console.log(USAGE);
} else if (unknown !== undefined || args.length === 0) {
  console.error(unknown === undefined ? USAGE : `haft-config has no option ${unknown}.\n${USAGE}`);
  process.exitCode = 2;
} else {
  recordNode();
  console.log(args.map((arg) => OPTIONS.get(arg)?.text).join(' '));
}
