// Builds the package in the current folder: its types with tsc, and its code as a few files. Node takes about a
// millisecond for each module that it loads, and importing Haft would otherwise load hundreds.
//
// A plain `tsc -p` afterwards writes a file for each module again. That behaves the same, but starts slower.

import { parseArgs } from 'node:util';
import { installedBinary } from '../support/paths.mjs';
import { runInForeground } from '../support/programs.mjs';
import { bundleForBrowser } from './browser.mjs';
import { bundlePackage } from './bundle-package.mjs';

const { values } = parseArgs({ options: { 'defer-namespaces': { type: 'string' } } });
process.exitCode = await runInForeground(installedBinary('tsc'), ['--emitDeclarationOnly'], { cwd: '.' });
if (process.exitCode === 0) {
  await bundlePackage(process.cwd(), values['defer-namespaces']);
  await bundleForBrowser(process.cwd());
}
