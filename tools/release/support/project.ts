import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { inject } from 'vitest';
import { ROOT, USER_CACHE } from '../../scripts/src/support/paths.mjs';
import { required } from './tools.js';

export const PLATFORM_PACKAGE = `@haft/backend-cpu-${process.platform}-${process.arch}`;

/** All that is on a project's PATH. pnpm's launchers need the last three. */
const PROGRAMS = ['node', 'npm', 'npx', 'pnpm', 'sh', 'dirname', 'sed', 'uname'];

/** Covers the folders that it is given up to `--`, and the system's copies of the addon's libraries. */
const HIDE = `set -e
  while [ "$1" != -- ]; do mount -t tmpfs hidden "$1"; shift; done; shift
  for library in $(ldconfig -p | sed -nE 's/^.lib(dnnl|hwy|OpenCL|gomp)\\..*=> //p'); do mount --bind /dev/null "$library"; done
  exec "$@"`;

export interface Output {
  readonly stdout: string;
  readonly stderr: string;
}

/** Rejects with all that the program printed, unless it succeeds. */
export async function run(command: string[], options: { cwd: string; env?: NodeJS.ProcessEnv }): Promise<Output> {
  try {
    return await promisify(execFile)(command[0], command.slice(1), { ...options, maxBuffer: 2 ** 26 });
  } catch (error) {
    throw new Error(`${(error as Error).message}\n${(error as Output).stdout}`);
  }
}

export function tarballsIn(folder: string): string[] {
  return readdirSync(folder).flatMap((name) => (name.endsWith('.tgz') ? [join(folder, name)] : []));
}

/** A user's new project outside the checkout, with no compiler on PATH, empty caches and one registry. */
export class Project {
  readonly folder: string;
  readonly env: NodeJS.ProcessEnv;

  constructor(registry: string) {
    const HOME = mkdtempSync(join(inject('scratch'), 'home-'));
    const PATH = join(HOME, 'bin');
    mkdirSync(PATH);
    for (const name of PROGRAMS) symlinkSync(required(name), join(PATH, name));
    this.env = {
      HOME,
      PATH,
      npm_config_registry: registry,
      npm_config_update_notifier: 'false',
      npm_config_audit: 'false',
    };
    this.folder = join(HOME, 'project');
    cpSync(join(import.meta.dirname, '..', 'programs'), this.folder, { recursive: true });
    this.write('package.json', JSON.stringify({ name: 'project', private: true, type: 'module' }));
  }

  run(...command: string[]): Promise<Output> {
    return run(command, { cwd: this.folder, env: this.env });
  }

  /** In a mount namespace of its own, where nothing that the build used or made can be seen. */
  runHidden(...command: string[]): Promise<Output> {
    const hidden = [join(USER_CACHE, 'libraries'), ROOT].filter((folder) => existsSync(folder));
    const namespace = [required('unshare'), '--map-root-user', '--mount', 'sh', '-c', HIDE, 'hide', ...hidden, '--'];
    const env = { ...this.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
    return run([...namespace, 'env', `PATH=${this.env.PATH}`, ...command], { cwd: this.folder, env });
  }

  write(name: string, text: string): void {
    writeFileSync(join(this.folder, name), text);
  }

  /** Copies a folder of `fixtures` into the project, as `name`. */
  addFixture(path: string, name: string): void {
    cpSync(join(ROOT, 'fixtures', path), join(this.folder, name), { recursive: true });
  }

  /** The names of the packages that npm has installed. */
  async installed(): Promise<string[]> {
    const { stdout } = await this.run('npm', 'query', '.prod');
    const names = JSON.parse(stdout).map(({ name }: { name: string }) => name);
    return names.filter((name: string) => name !== 'project').sort();
  }
}

/** A project that has installed these from the registry that holds the release. */
export async function projectWith(...args: string[]): Promise<Project> {
  const project = new Project(inject('withHaft'));
  await project.run('npm', 'install', ...args);
  return project;
}
