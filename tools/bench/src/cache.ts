import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** Has `make` write a file or folder unless it exists. It is moved into place when whole, so it can be interrupted. */
export async function makeOnce(path: string, make: (draft: string) => Promise<void>): Promise<string> {
  if (existsSync(path)) return path;
  mkdirSync(dirname(path), { recursive: true });
  const staging = mkdtempSync(`${path}.unfinished-`);
  try {
    const draft = join(staging, basename(path));
    await make(draft);
    // Another run may have got there first.
    if (!existsSync(path)) renameSync(draft, path);
    return path;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
