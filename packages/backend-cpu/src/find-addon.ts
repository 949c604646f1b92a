import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const BUILD_ADVICE = "To build it here, with a C++ compiler and CMake, run `npm run build` in Haft's checkout.";

function platformPackage(): string {
  return `@haft/backend-cpu-${process.platform}-${process.arch}`;
}

/** The addon that was built in this package, or else the one in a release's platform package. It may not exist. */
export function findAddon(): string {
  if (process.env.HAFT_CPU_ADDON !== undefined) return process.env.HAFT_CPU_ADDON;
  const own = fileURLToPath(new URL('./native/haft_cpu.node', import.meta.url));
  if (existsSync(own)) return own;
  try {
    return createRequire(import.meta.url).resolve(platformPackage());
  } catch {
    return own;
  }
}

/** What was found at the path that `findAddon` gave, what is needed, and what to do. */
export function explainLoadFailure(path: string, cause: NodeJS.ErrnoException): string {
  if (existsSync(path)) {
    const isLinkFailure = process.platform === 'linux' && cause.code === 'ERR_DLOPEN_FAILED';
    const needs = isLinkFailure ? 'A prebuilt one needs glibc 2.34 and the libstdc++ of GCC 12. ' : '';
    return `${path} did not load: ${cause.message}\n${needs}${BUILD_ADVICE}`;
  }
  if (process.env.HAFT_CPU_ADDON !== undefined) return `HAFT_CPU_ADDON names ${path}, which does not exist.`;
  return (
    `the package ${platformPackage()} is not installed, and ${path} does not exist.\n` +
    'If optional dependencies were left out, or installed on another platform, type `npm install --include=optional`.\n' +
    `There is no prebuilt one for Windows, Intel Macs or musl (Alpine). ${BUILD_ADVICE}`
  );
}
