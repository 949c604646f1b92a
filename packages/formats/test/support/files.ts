import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';

/** An empty folder that lasts as long as the test. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'haft-formats-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Matches a StatusError whose message has `text` in it. */
export function failure(code: string, text: string) {
  return expect.objectContaining({ name: 'StatusError', code, message: expect.stringContaining(text) });
}
