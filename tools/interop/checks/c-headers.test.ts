// Haft's C library under programs that were built for TensorFlow's.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import {
  clients,
  compile,
  haftConfig,
  run,
  runClient,
  scratchFolder,
} from '../../../packages/c-api/test/support/programs.js';
import { libtensorflowFolder } from '../../scripts/src/support/conda.mjs';
import { pythonWith } from '../../scripts/src/support/pythons.mjs';

const folder = scratchFolder();
const [haftHeaders, haftLibrary] = haftConfig('--includedir', '--libdir');
let library: string;
let theirHeaders: string[];

beforeAll(async () => {
  library = await libtensorflowFolder();
  // Only the Python package has the header of the unified API.
  const locate = "import importlib.util as u; print(u.find_spec('tensorflow').submodule_search_locations[0])";
  const { stdout } = await run(await pythonWith('tensorflow'), ['-c', locate]);
  theirHeaders = [`-I${join(library, '../include')}`, `-I${join(stdout.trim(), 'include')}`];
});

test.each(clients)("$name runs on Haft when it is compiled against TensorFlow's headers", async (client) => {
  const program = await compile(client.source, join(folder, client.name), [...theirHeaders, ...haftConfig('--libs')]);
  expect(await runClient(program, client.args)).toBe(client.expected);
});

test.each(clients)('$name, linked to libtensorflow, prints the same on both libraries', async (client) => {
  const libraries = [`-L${library}`, '-Wl,--no-as-needed', '-ltensorflow_framework', '-ltensorflow'];
  const program = await compile(client.source, join(folder, client.name), [`-I${haftHeaders}`, ...libraries]);
  expect(await runClient(program, client.args, { LD_LIBRARY_PATH: library })).toBe(client.expected);
  expect(await runClient(program, client.args, { LD_LIBRARY_PATH: haftLibrary })).toBe(client.expected);
});

test("every function has TensorFlow's signature", async () => {
  const headers = ['c_api_experimental.h', 'eager/c_api_experimental.h', 'eager/c_api_unified_experimental.h'];
  const symbols = await run('nm', ['--dynamic', '--defined-only', join(haftLibrary, 'libtensorflow.so')]);
  // TensorFlow overloads TFE_NewTensorHandle in C++, so its name has no one type.
  const names = [...symbols.stdout.matchAll(/ T (?!TFE_NewTensorHandle\b)(\w+)/g)].map(([, name]) => name);
  const source = join(folder, 'signatures.cc');
  const lines = [
    ...headers.map((header) => `#include "tensorflow/c/${header}"`),
    '#include <cstdio>',
    '#include <typeinfo>',
    'int main() {',
    ...names.map((name) => `  std::printf("${name} %s\\n", typeid(${name}).name());`),
    '}',
  ];
  writeFileSync(source, lines.join('\n'));
  const signatures = async (flags) =>
    (await runClient(await compile(source, join(folder, 'signatures'), flags))).split('\n');
  expect(await signatures([`-I${haftHeaders}`])).toEqual(await signatures(theirHeaders));
});
