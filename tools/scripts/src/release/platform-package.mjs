// The optional packages that hold the CPU addon, one for each platform. They take the version of @haft/backend-cpu.

import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../support/failure.mjs';
import { readManifest } from '../support/workspace.mjs';

/** @import { Manifest } from '../support/workspace.mjs' */

const ADDON = 'haft_cpu.node';
const COMPILED_IN = ['eigen3', 'node-addon-api'];

/** Whether Haft's tests have passed there. The workflows, README.md and docs/install.md say the same. */
export const PLATFORMS = new Map([
  ['linux-x64', { isTried: true }],
  ['linux-arm64', { isTried: false }],
  ['darwin-arm64', { isTried: false }],
]);

/**
 * @param {Manifest} device That of @haft/backend-cpu.
 * @param {string} platform
 * @returns {Manifest & Record<string, unknown>}
 */
export function platformManifest({ name, version, engines }, platform) {
  const [os, cpu] = platform.split('-');
  const remark = PLATFORMS.get(platform)?.isTried ? '' : ' (untried)';
  return {
    name: `${name}-${platform}`,
    version,
    description: `The addon and libraries of ${name} for ${platform}${remark}`,
    license: 'SEE LICENSE IN README.md',
    type: 'commonjs',
    engines,
    os: [os],
    cpu: [cpu],
    ...(os === 'linux' && { libc: ['glibc'] }),
    main: ADDON,
    // Yarn would otherwise leave it in a zip file, where the system's loader cannot reach it.
    preferUnplugged: true,
  };
}

/**
 * Lays out the package for this machine.
 * @param {string} device The folder of the built @haft/backend-cpu.
 * @param {string} destination
 * @returns {void}
 */
export function writePlatformPackage(device, destination) {
  const native = join(device, 'dist', 'native');
  const libraries = readdirSync(native).filter((name) => /^lib.*\.(so|dylib)\b/.test(name));
  const parts = [...libraries.map((name) => name.split('.')[0]), ...COMPILED_IN];
  const unlicensed = parts.filter((name) => !existsSync(join(native, 'licenses', name)));
  if (unlicensed.length > 0) {
    throw new Failure(
      `The build found no licence for ${unlicensed.join(', ')}, and a package may not go without. ` +
        'Build with the libraries of Debian, Fedora or Homebrew, whose packages hold theirs.',
    );
  }

  const manifest = platformManifest(readManifest(device), `${process.platform}-${process.arch}`);
  cpSync(native, destination, { recursive: true });
  writeFileSync(join(destination, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  const readme = [
    `# ${manifest.name}\n`,
    `${manifest.description}. It is installed by itself where it fits.\n`,
    `\`${ADDON}\` is under the [Apache-2.0 licence](LICENSE), and has ${COMPILED_IN.join(' and ')} compiled in.`,
    "The libraries beside it come from the build system's own packages. Each one's terms, and where its source is:\n",
    ...parts.map((name) => `- [${name}](licenses/${name})`),
  ];
  writeFileSync(join(destination, 'README.md'), `${readme.join('\n')}\n`);
}
