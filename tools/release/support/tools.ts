// The programs that the checks use. Each is installed at its first use.

import { tryAptInstall } from '../../scripts/src/support/apt.mjs';
import { condaProgram } from '../../scripts/src/support/conda.mjs';
import { npmProgram } from '../../scripts/src/support/npm-tool.mjs';
import { findProgram } from '../../scripts/src/support/programs.mjs';

const BROWSERS = ['chromium', 'chromium-browser', 'google-chrome'];

export function required(...names: string[]): string {
  const program = findProgram(names);
  if (program === undefined) throw new Error(`This check needs ${names.join(' or ')} on PATH.`);
  return program;
}

export const tools = {
  attw: () => npmProgram('@arethetypeswrong/cli@0.18.5', 'attw'),
  esbuild: () => npmProgram('esbuild@0.28.2', 'esbuild'),
  publint: () => npmProgram('publint@0.3.25', 'publint'),
  verdaccio: () => npmProgram('verdaccio@6.8.0', 'verdaccio'),
  /** The newest at the time of its first use. */
  newestNode: () => condaProgram({ environment: 'newest-node', packages: ['nodejs'], program: 'node' }),
  async chromium() {
    if (!findProgram(BROWSERS)) await tryAptInstall(['chromium']);
    return required(...BROWSERS);
  },
};
