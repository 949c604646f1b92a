import { referenceDevice } from '@haft/compiler/internal';
import { createContext, registerCustomDevice, tensor } from 'haft';
import { expect, test } from 'vitest';
import { runScript } from './support/script.js';

const BOTH_VERSIONS = /interface version 7, but this Haft has version 1\./;

/** Every addon that the script loads is the real one, but says that it has version 7. */
function withOtherAddons(source, folder) {
  const script = `
    const dlopen = process.dlopen;
    process.dlopen = (module, ...rest) => {
      dlopen(module, ...rest);
      module.exports.interfaceVersion = 7;
    };
    try {
      ${source}
    } catch (error) {
      console.log(error.code, error.message);
    }`;
  return runScript(script, { cwd: new URL(`../../${folder}`, import.meta.url) });
}

test.each([
  ['backend-cpu', "(await import('@haft/backend-cpu')).cpuDevice()"],
  ['backend-cuda', "(await import('@haft/backend-cuda')).cuda()"],
  ['c-api', "(await import('@haft/c-api')).loadDevicePlugin('package.json')"],
  ['distributed', "process.env.OMPI_COMM_WORLD_SIZE = '2'; await (await import('@haft/distributed')).init()"],
])('an addon of another version is refused by %s', async (folder, source) => {
  const { stdout } = await withOtherAddons(source, folder);
  expect(stdout).toMatch(/^UNAVAILABLE/);
  expect(stdout).toMatch(BOTH_VERSIONS);
});

test('the default context then says why, and computes on the reference device', async () => {
  const source = "const x = (await import('haft')).tensor(2).square(); console.log(x.item(), x.device)";
  const { stdout, stderr } = await withOtherAddons(source, 'haft');
  expect(stdout).toMatch(/^4 .*REFERENCE/);
  expect(stderr).toMatch(BOTH_VERSIONS);
});

function deviceWith(members) {
  const methods = ['supports', 'compile', 'upload', 'download', 'memory'];
  const bound = methods.map((name) => [name, referenceDevice[name].bind(referenceDevice)]);
  return { type: 'NPU', ...Object.fromEntries(bound), ...members };
}

test.each([1, undefined])('a Device whose version is %s works', (interfaceVersion) => {
  const context = createContext({ device: deviceWith({ interfaceVersion }) });
  expect(tensor(3, { context }).square().item()).toBe(9);
});

test.each([
  ['a Device', deviceWith({ interfaceVersion: 7 })],
  ['a Device with other methods', { type: 'NPU', interfaceVersion: 7 }],
  ['a fallback', deviceWith({ fallback: deviceWith({ interfaceVersion: 7 }) })],
])('%s of another version is refused', (_, device) => {
  expect(() => createContext({ device })).toThrow(BOTH_VERSIONS);
});

test('a Device that lacks a method is refused', () => {
  expect(() => createContext({ device: deviceWith({ download: undefined }) })).toThrow(/NPU device lacks download/);
});

test('a custom device of another version is refused', () => {
  const name = '/job:localhost/replica:0/task:0/device:NPU:0';
  expect(() => registerCustomDevice(createContext(), name, { interfaceVersion: 7 })).toThrow(BOTH_VERSIONS);
});
