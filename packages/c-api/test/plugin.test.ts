import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadDevicePlugin } from '@haft/c-api';
import { createContext, grad, jit, memory, rawOp, registerCustomDevice, scope, tensor, variable } from 'haft';
import { beforeAll, describe, expect, test } from 'vitest';
import { compile, PACKAGE, scratchFolder } from './support/programs.js';

const folder = scratchFolder();
const include = join(PACKAGE, 'include');
let built = 0;

/** `edit` turns today's header into that of another release. */
function build(flags = [], edit = (header) => header) {
  const own = join(folder, `include-${built++}`);
  cpSync(include, own, { recursive: true });
  const header = join(own, 'haft/device_plugin.h');
  writeFileSync(header, edit(readFileSync(header, 'utf8')));
  const source = join(PACKAGE, 'test/programs/probe_plugin.c');
  return compile(source, join(own, 'plugin.so'), ['-shared', '-fPIC', '-fvisibility=hidden', `-I${own}`, ...flags]);
}

function register(path) {
  const plugin = loadDevicePlugin(path);
  return registerCustomDevice(createContext(), plugin.deviceName, plugin);
}

function failure(code, message) {
  return expect.objectContaining({ code, message: expect.stringMatching(message) });
}

describe("a plug-in built against today's header", () => {
  let path: string;
  beforeAll(async () => {
    path = await build();
  }, 100_000);

  test('runs the ops that it knows, and leaves the rest to the context', () => {
    using context = register(path);
    scope(() => {
      const x = tensor(3, { context });
      expect(x.device).toBe('/job:localhost/replica:0/task:0/device:PROBE:0');
      expect(x.cos().item()).toBe(1);
      expect(x.square().add(1).item()).toBe(10);
      expect(x.log().item()).toBeCloseTo(Math.log(3));
      expect(x.square().device).toBe(x.device);
      expect(x.handle.summarizeValue()).toBe('probed 3');
    });
  });

  test('sees the ops inside a function, and works with gradients, variables and strings', () => {
    using context = register(path);
    scope(() => {
      const x = tensor(3, { context });
      expect(jit((y) => y.cos().mul(5))(x).item()).toBe(5);
      expect(grad((y) => y.square())(x).item()).toBe(6);
      using w = variable(x);
      w.assign(w.mul(x));
      expect(w.item()).toBe(9);
      expect(rawOp('StringUpper', [tensor('oak', { context })])[0].item()).toBe('OAK');
    });
  });

  test('is shown attributes, with their defaults', () => {
    using context = register(path);
    using image = tensor([[[[1]]]], { context });
    const attrs = { ksize: [1, 1, 1, 1], strides: [1, 2, 3, 1], padding: 'SAME' };
    for (const shown of ['ksize[]=1111', 'strides[]=1231', 'padding=SAME', 'data_format=NHWC', 'T=1']) {
      expect(() => rawOp('AvgPool', [image], attrs)).toThrow(shown);
    }
    expect(() => rawOp('LeakyRelu', [image], { alpha: 0.25 })).toThrow(failure('ABORTED', /alpha=0.25/));
  });

  test('has its failures reported, and leaks nothing', () => {
    const before = memory();
    {
      using context = register(path);
      using x = tensor(3, { context });
      expect(() => tensor(1, { dtype: 'float64', context })).toThrow(failure('RESOURCE_EXHAUSTED', /no room for 8/));
      expect(() => x.exp()).toThrow(failure('INTERNAL', /left an output null/));
      expect(() => x.leakyRelu()).toThrow(failure('ABORTED', /LeakyRelu/));
      scope(() => void x.square().add(1));
      expect(scope(() => x.sin().item())).toBe(1);
    }
    expect(memory()).toEqual(before);
  });

  test('is destroyed only when its device and its last tensor have been released', () => {
    using observer = register(path);
    const liveDevices = () => scope(() => tensor(0, { context: observer }).cos().item());
    const context = register(path);
    const x = tensor(1, { context });
    context.release();
    expect(liveDevices()).toBe(2);
    x.dispose();
    expect(liveDevices()).toBe(1);
  });
});

test('one built against an older header, without the optional members, works', async () => {
  const older = (header) =>
    header
      .replace(/\/\* The members from here on.*(?=\} HaftDevice;)/s, '')
      .replace('HaftDevice, summarize', 'HaftDevice, execute');
  using context = register(await build(['-DOLDER'], older));
  scope(() => {
    const x = tensor(3, { context });
    expect([x.cos().item(), x.square().item()]).toEqual([1, 9]);
    expect(x.handle.summarizeValue()).toBe('3');
  });
});

test('one built against a newer header works, and can tell which members Haft lacks', async () => {
  const newer = (header) =>
    header
      .replace(/^\} (HaftDevice|HaftOp);/gm, '  void* from_the_future;\n$&')
      .replace(/(HaftDevice|HaftOp), (summarize|output_types)/g, '$1, from_the_future');
  using context = register(await build(['-DNEWER', '-DMISTAKE=device->from_the_future = device'], newer));
  scope(() => {
    const x = tensor(3, { context });
    expect([rawOp('Tan', [x])[0].item(), x.square().item()]).toEqual([42, 9]);
    expect(x.handle.summarizeValue()).toBe('probed 3');
  });
});

test('one built against a header of another version is refused before it runs', async () => {
  const path = await build(['-DMISTAKE=abort()'], (header) => header.replace('PLUGIN_VERSION 1', 'PLUGIN_VERSION 7'));
  expect(() => loadDevicePlugin(path)).toThrow(failure('FAILED_PRECONDITION', /version 7, but .* version 1\./));
});

test.each([
  ['-DMISTAKE=device->struct_size = 0', 'FAILED_PRECONDITION', /struct_size is 0/],
  ['-DMISTAKE=device->execute = NULL', 'FAILED_PRECONDITION', /execute is null/],
  ['-DMISTAKE=status->code = TF_UNAVAILABLE; strcpy(status->message, "no card")', 'UNAVAILABLE', /no card/],
  ['-DHaftInitDevicePlugin=Misnamed', 'NOT_FOUND', /HaftInitDevicePlugin/],
])('one built with %s is refused', async (flag, code, message) => {
  const path = await build([flag]);
  expect(() => loadDevicePlugin(path)).toThrow(failure(code, message));
});

test('a path that is no shared object is refused', () => {
  expect(() => loadDevicePlugin(join(folder, 'absent.so'))).toThrow(failure('NOT_FOUND', /absent\.so/));
  expect(() => loadDevicePlugin(join(PACKAGE, 'package.json'))).toThrow(failure('INVALID_ARGUMENT', /ELF/));
});
