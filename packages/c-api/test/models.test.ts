import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { encodeProto, readMetaGraph, tensorProtoOf, toDType } from '@haft/formats/internal';
import { scope, Tensor } from 'haft';
import { expect, test } from 'vitest';
import { allFixtures, MADE } from '../../formats/test/support/checkpoints.js';
import { expectMatch, readValues } from '../../formats/test/support/models.js';
import { CLIENTS, compile, haftConfig, PACKAGE, run, scratchFolder } from './support/programs.js';

const scratch = scratchFolder();
const models = allFixtures().filter(
  ({ kind, folder, path }) => kind !== 'checkpoint' && folder.startsWith(MADE) && !path.endsWith('txt'),
);

/** The words that have run_models.c replay a fixture, and what each line of its output must match. */
async function scriptFor(fixture) {
  const { name, kind, folder, path, runs } = fixture;
  const meta = kind === 'saved_model' ? await readMetaGraph(join(folder, path), {}) : undefined;
  const words = [kind, relative(MADE, join(folder, path))];
  const expected = [];
  for (const { signature, inputs, outputs } of runs) {
    const tensorOf = (side, key) => meta?.signatures.get(signature)[side].get(key).tensor ?? `p/p/${key}`;
    for (const [key, value] of Object.entries(await readValues(folder, inputs))) {
      const file = join(scratch, `${name}-${words.length}.pb`);
      writeFileSync(file, encodeProto('TensorProto', tensorProtoOf(value.handle.resolve())));
      words.push('feed', tensorOf('inputs', key), file);
    }
    for (const [key, value] of Object.entries(await readValues(folder, outputs))) {
      words.push('fetch', tensorOf('outputs', key));
      expected.push({ label: `${name}: ${key}`, value, fixture });
    }
    words.push('run');
  }
  return { words, expected };
}

function parseResult(line) {
  const [type, rank, ...rest] = line.split(' ');
  const [dtype, shape] = [toDType(Number(type), 'A result'), rest.splice(0, Number(rank)).map(Number)];
  const parts = rest.map((hex) => new Uint8Array(Buffer.from(hex, 'hex')));
  return Tensor.fromBytes(dtype === 'string' ? parts : parts[0], { dtype, shape });
}

test('every SavedModel and GraphDef among the fixtures gives TensorFlow’s answers from C', async () => {
  const flags = [`-I${CLIENTS}`, ...haftConfig('--cflags', '--libs')];
  const program = await compile(join(PACKAGE, 'test/programs/run_models.c'), join(scratch, 'run_models'), flags);
  await scope(async () => {
    const scripts = await Promise.all(models.map(scriptFor));
    const running = run(program, [], { cwd: MADE, maxBuffer: 2 ** 28 });
    running.child.stdin.end(scripts.flatMap(({ words }) => words).join(' '));
    const lines = (await running).stdout.split('\n').slice(0, -1);
    const expected = scripts.flatMap((script) => script.expected);
    expect(lines).toHaveLength(expected.length);
    for (const [index, { label, value, fixture }] of expected.entries()) {
      expectMatch(label, parseResult(lines[index]), value, fixture);
    }
  });
});
