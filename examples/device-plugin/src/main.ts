import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { loadDevicePlugin } from '@haft/c-api';
import { createContext, registerCustomDevice, tensor } from 'haft';

function pathTo(relative: string): string {
  return fileURLToPath(new URL(relative, import.meta.url));
}

const library = pathTo('plugin.so');
const include = execFileSync(pathTo('../node_modules/.bin/haft-config'), ['--includedir'], { encoding: 'utf8' }).trim();
execFileSync('cc', ['-shared', '-fPIC', '-O2', `-I${include}`, pathTo('../plugin.c'), '-o', library]);

const plugin = loadDevicePlugin(library);
const context = registerCustomDevice(createContext(), plugin.deviceName, plugin);

const x = tensor([[1, 2]], { context });
const weights = tensor([1, -1, 2, -2], { shape: [2, 2], context });
const y = x.matmul(weights).add(1).relu();
console.log(`${JSON.stringify(await y.toArray())} is on ${y.device}`);
