import { join } from 'node:path';
import { expect, test } from 'vitest';
import { clients, compile, haftConfig, runClient, scratchFolder } from './support/programs.js';

const folder = scratchFolder();
const flags = haftConfig('--cflags', '--libs');

test.each(clients)('$name prints what it does with libtensorflow', async ({ name, source, args, expected }) => {
  const program = await compile(source, join(folder, name), flags);
  expect(await runClient(program, args)).toBe(expected);
});
