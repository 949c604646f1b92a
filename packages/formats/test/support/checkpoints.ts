import { createHash } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Checkpoint } from 'haft';
import { expect } from 'vitest';
import { scratch } from './files.js';

export const MADE = fileURLToPath(new URL('../../../../fixtures/models/made', import.meta.url));

type Summary = Record<string, { dtype: string; shape: readonly number[]; sha256: string }>;

export function readFixture(name: string, root = MADE) {
  const folder = join(root, name);
  const description: { kind: string; path: string; tensors: Summary } = JSON.parse(
    readFileSync(join(folder, 'case.json'), 'utf8'),
  );
  return { name, folder, ...description };
}

export function copyOf(fixture: string) {
  const folder = scratch();
  cpSync(join(MADE, fixture), folder, { recursive: true });
  return folder;
}

/** The project's own, and those in the folders that HAFT_MODEL_FIXTURES lists. */
export function allFixtures() {
  const roots = [MADE, ...(process.env.HAFT_MODEL_FIXTURES ?? '').split(delimiter).filter(Boolean)];
  return roots.flatMap((root) =>
    readdirSync(root)
      .filter((name) => existsSync(join(root, name, 'case.json')))
      .map((name) => readFixture(name, root)),
  );
}

export function checkpointFixtures() {
  return allFixtures().filter(({ kind }) => kind === 'checkpoint');
}

/** Reads every tensor, and describes it as a fixture's case.json does. */
export async function summarize(checkpoint: Checkpoint): Promise<Summary> {
  const summary: Summary = {};
  for (const [key, type] of checkpoint.entries) {
    using tensor = await checkpoint.read(key);
    expect({ dtype: tensor.dtype, shape: tensor.shape }).toEqual(type);
    const bytes = await tensor.bytes();
    const hash = createHash('sha256');
    if (!Array.isArray(bytes)) hash.update(bytes);
    else for (const string of bytes) hash.update(BigUint64Array.of(BigInt(string.length))).update(string);
    summary[key] = { ...type, sha256: hash.digest('hex') };
  }
  return summary;
}
