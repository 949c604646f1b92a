// Passes requests to a script in ../python. Importing a runtime takes seconds, so one process answers many.

import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Tensor } from 'haft';
import { runCaptured } from '../../scripts/src/support/programs.mjs';
import { pythonWith } from '../../scripts/src/support/pythons.mjs';

const SCRIPTS = fileURLToPath(new URL('../python', import.meta.url));
const LOG_TAIL = 4000;

/** A tensor as the conformance corpus stores it, which is also how `exchange.py` takes and gives one. */
export async function encode(tensor: Tensor) {
  const toText = (bytes: Uint8Array) => Buffer.from(bytes).toString('base64');
  const bytes = await tensor.bytes();
  return { dtype: tensor.dtype, shape: tensor.shape, data: Array.isArray(bytes) ? bytes.map(toText) : toText(bytes) };
}

export async function encodeAll(tensors: Record<string, Tensor>) {
  const entries = Object.entries(tensors).map(async ([name, tensor]) => [name, await encode(tensor)]);
  return Object.fromEntries(await Promise.all(entries));
}

/** The script's reply to each request. One that raised an exception is `{ error }`. */
export async function askPython(runtime: Parameters<typeof pythonWith>[0], script: string, requests: object[]) {
  const python = await pythonWith(runtime);
  const folder = mkdtempSync(join(tmpdir(), 'haft-interop-'));
  const [asked, answered] = [join(folder, 'requests.jsonl'), join(folder, 'replies.jsonl')];
  try {
    writeFileSync(asked, requests.map((request) => `${JSON.stringify(request)}\n`).join(''));
    const { status, log } = await runCaptured(python, ['-B', join(SCRIPTS, script), asked, answered]);
    const replies = existsSync(answered) ? readFileSync(answered, 'utf8').split('\n').filter(Boolean) : [];
    if (status === 0) return replies.map((line) => JSON.parse(line));
    const request = JSON.stringify(requests[replies.length])?.slice(0, 200);
    throw new Error(`${script} ended with status ${status} at ${request}:\n${log.slice(-LOG_TAIL)}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
