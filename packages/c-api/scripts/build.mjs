// Builds the libraries and the addon in build/, and puts them in dist/ with the files that go with them.

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compile, configure, install, requireTools, runBuild } from '../../../tools/scripts/src/native/cmake.mjs';

const PACKAGE = dirname(dirname(fileURLToPath(import.meta.url)));
const C_API = { folder: PACKAGE, title: 'The C API' };
const BUILD = join(PACKAGE, 'build');
const DIST = join(PACKAGE, 'dist');

/** @returns {void} */
function writePkgConfig() {
  const { description } = JSON.parse(readFileSync(join(PACKAGE, 'package.json'), 'utf8'));
  const lines = [
    'prefix=%{pcfiledir}/../../..',
    'libdir=%{prefix}/dist/lib',
    'includedir=%{prefix}/include',
    '',
    'Name: Haft',
    `Description: ${description}`,
    // That of the API, which is what a project that asks for a version means.
    'Version: 2.19.1',
    'Cflags: -I%{includedir}',
    'Libs: -L%{libdir} -Wl,-rpath,%{libdir} -ltensorflow',
  ];
  const folder = join(DIST, 'lib', 'pkgconfig');
  mkdirSync(folder, { recursive: true });
  for (const name of ['haft.pc', 'tensorflow.pc']) {
    writeFileSync(join(folder, name), `${lines.join('\n').replaceAll('%', '$')}\n`);
  }
}

runBuild(() => {
  requireTools(C_API);
  configure(C_API);
  compile(C_API);
  // Copies, because npm packs no symbolic links.
  for (const library of ['libtensorflow.so', 'libtensorflow_framework.so']) {
    for (const name of [library, `${library}.2`]) install(join(BUILD, library), join(DIST, 'lib', name));
  }
  install(join(BUILD, 'haft_c_api.node'), join(DIST, 'native', 'haft_c_api.node'));
  install(join(PACKAGE, '..', '..', 'fixtures', 'op-defs', 'op-defs.json.gz'), join(DIST, 'op-defs.json.gz'));
  writePkgConfig();
});
