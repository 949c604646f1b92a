import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { publishTarballs } from '../../scripts/src/release/publish.mjs';
import { tarballName } from '../../scripts/src/release/tarballs.mjs';
import { ROOT } from '../../scripts/src/support/paths.mjs';
import { readManifest } from '../../scripts/src/support/workspace.mjs';
import { tools } from './tools.js';

const HOST = '127.0.0.1';
const START_SECONDS = 120;

async function freePort(): Promise<number> {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Verdaccio on loopback, with no uplink. It starts with the libraries that Haft needs, taken from the checkout. */
export class Registry {
  url = '';
  readonly #folder: string;
  #server: ChildProcess | undefined;

  constructor(scratch: string) {
    this.#folder = mkdtempSync(join(scratch, 'registry-'));
  }

  async start(): Promise<void> {
    const program = await tools.verdaccio();
    this.url = `http://${HOST}:${await freePort()}/`;
    const config = {
      storage: join(this.#folder, 'storage'),
      listen: this.url,
      uplinks: {},
      packages: { '**': { access: '$all', publish: '$all' } },
      max_body_size: '100mb',
      web: { enable: false },
      log: { type: 'stdout', level: 'fatal' },
    };
    const file = join(this.#folder, 'config.yaml');
    writeFileSync(file, JSON.stringify(config));
    this.#server = spawn(program, ['--config', file], {
      env: { ...process.env, NODE_NO_WARNINGS: '1' },
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    await this.#untilListening();
    for (const name of Object.keys(readManifest(ROOT).dependencies ?? {})) await this.#addLibrary(name);
  }

  async stop(): Promise<void> {
    if (this.#server?.kill()) await once(this.#server, 'exit');
  }

  /** Gives each `name@version` that was new to it. */
  publish(tarballs: string): Promise<string[]> {
    // npm will not publish without a token, though this registry asks for none.
    const userconfig = join(this.#folder, 'npmrc');
    writeFileSync(userconfig, `${this.url.replace('http:', '')}:_authToken=unused\nupdate-notifier=false\n`);
    return publishTarballs(tarballs, this.url, { npm_config_userconfig: userconfig, npm_config_cache: this.#folder });
  }

  /** Every version that it has of a package. */
  async versions(name: string): Promise<string[]> {
    const response = await fetch(this.url + name);
    const { versions } = (await response.json()) as { versions: object };
    return Object.keys(versions);
  }

  async #untilListening(): Promise<void> {
    for (let tries = 0; tries < START_SECONDS * 10 && this.#server?.exitCode === null; tries++) {
      if (await fetch(`${this.url}-/ping`).catch(() => undefined)) return;
      await setTimeout(100);
    }
    throw new Error(`Verdaccio did not start at ${this.url}.`);
  }

  /** Not with `npm publish`, which a library's own `publishConfig` could lead to another registry. */
  async #addLibrary(name: string): Promise<void> {
    const folder = realpathSync(join(ROOT, 'node_modules', name));
    const manifest = readManifest(folder);
    const archive = ['-czf', '-', '--hard-dereference', '--exclude=node_modules', basename(folder)];
    const bytes = execFileSync('tar', archive, { cwd: dirname(folder), maxBuffer: 2 ** 28 });
    const file = tarballName(manifest);
    const dist = { tarball: `${this.url}${name}/-/${file}`, shasum: createHash('sha1').update(bytes).digest('hex') };
    const body = JSON.stringify({
      name,
      'dist-tags': { latest: manifest.version },
      versions: { [String(manifest.version)]: { ...manifest, dist } },
      _attachments: { [file]: { data: bytes.toString('base64'), length: bytes.length } },
    });
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(this.url + name.replace('/', '%2f'), { method: 'PUT', headers, body });
    if (!response.ok) throw new Error(`Verdaccio refused ${name}: ${await response.text()}`);
  }
}
