import { readFileSync } from 'node:fs';
import { cpuDevice } from '@haft/backend-cpu';
import { referenceDevice } from '@haft/compiler/internal';
import { bytesOfTensor, checkDevice, deviceChecks, StatusError, tensorOfBytes } from 'haft/device-kit';
import { describe, expect, test } from 'vitest';

test('the cpu device passes, and accepts every primitive', () => {
  expect(checkDevice(cpuDevice())).toMatchObject({ declined: [], checks: deviceChecks(cpuDevice()).length });
});

/** A sound device in JavaScript's memory, with places at which to break it. */
function deviceWith({ supports = () => true, result = (_, value) => value, afterRun = () => {}, patch = () => ({}) }) {
  const usage = { tensors: 0, bytes: 0 };
  const refer = (block) => {
    usage.tensors++;
    if (block.references++ === 0) usage.bytes += block.bytes.length;
    const release = () => {
      usage.tensors--;
      if (--block.references === 0) usage.bytes -= block.bytes.length;
    };
    return { block, share: () => refer(block), release };
  };
  const adopt = (bytes) => refer({ bytes, references: 0 });
  const device = {
    type: 'FAULTY',
    supports,
    upload: (tensor) => adopt(bytesOfTensor(tensor).slice()),
    download: (buffer, type) => tensorOfBytes(type, buffer.block.bytes.slice()),
    memory: () => usage,
    compile(program) {
      const executable = referenceDevice.compile(program);
      const run = (inputs) => {
        const held = inputs.map((input, i) => referenceDevice.upload(device.download(input, program.inputs[i])));
        const outputs = executable.run(held).map((output, i) => {
          const node = program.outputs[i];
          return device.upload(result(node, referenceDevice.download(output, node)));
        });
        return afterRun({ program, inputs, outputs, adopt }) ?? outputs;
      };
      return { run, dispose() {} };
    },
  };
  const sound = { ...device };
  return Object.assign(device, patch({ sound, adopt, usage }));
}

/** Changes each number that one primitive gives. */
const changing = (primitive, change) => ({
  result: (node, value) =>
    node.primitive === primitive ? { ...value, data: value.data.map((x, i) => change(x, i, node)) } : value,
});

function reportOn(faults, primitives = []) {
  try {
    checkDevice(deviceWith(faults), { primitives });
  } catch (error) {
    expect(error).toBeInstanceOf(StatusError);
    return error.message;
  }
  return 'passed';
}

const floatsOnly = (node) => node.dtype === 'float32';

test('a sound device passes, and is asked only for what it accepts', () => {
  const device = deviceWith({ supports: (node) => node.primitive === 'add' && floatsOnly(node) });
  expect(checkDevice(device).accepted).toEqual(['add']);
  const names = deviceChecks(device).map(({ name }) => name);
  expect(names.filter((name) => / on \w+$/.test(name))).toEqual(['add on float32']);
  expect(reportOn({}, ['check', 'view', 'eigh'])).toBe('passed');
});

test('a failure shows the node, the element, its operands and both values', () => {
  const halvesUp = { ...changing('round', (x, i) => (i === 4 ? 1 : x)), supports: floatsOnly };
  expect(reportOn(halvesUp, ['round']).split('\n')).toEqual([
    expect.stringMatching(/^checkDevice: the device FAULTY failed 1 of \d+ checks\.$/),
    '- round on float32: round(float32[20]) -> float32[20]',
    '    element [4] is 1, but must be 0 (1 of 20 differ)',
    '    for round(0.5)',
  ]);
});

describe('wrong results are caught', () => {
  const isFloat = (node) => node.dtype.startsWith('float');
  test.each([
    ['max', 'drops NaN', (x) => (Number.isNaN(x) ? 0 : x)],
    ['neg', 'loses the sign of zero', (x) => (x === 0 ? 0 : x)],
    ['exp', 'is good to only four digits', (x) => x * 1.0001],
    ['sqrt', 'computes float64 in float32', (x) => Math.fround(x)],
    ['add', 'goes through doubles for int64', (x) => (typeof x === 'bigint' ? BigInt(Number(x)) : x)],
    ['sub', 'skips the end of a long tensor', (x, i) => (i >= 1024 ? x - x : x)],
    ['cast', 'wraps where it should saturate', (x) => (x === 127 ? -128 : x)],
    ['reduce', 'starts a maximum from zero', (x) => (x === -Infinity ? 0 : x)],
    ['view', 'ignores negative strides', (x, _, node) => (node.params.strides[0] < 0 ? x - x : x)],
    ['matmul', 'rounds to 11 bits', (x, _, node) => (isFloat(node) ? Math.round(x * 2048) / 2048 : x)],
    ['conv', 'ignores groups', (x, _, node) => (node.params.groups > 1 ? x + x : x)],
    ['svd', 'gives vectors that are not of length 1', (x, i, node) => (node.params.vectors && i % 36 > 3 ? 2 * x : x)],
  ])('%s that %s', (primitive, _, change) => {
    expect(reportOn(changing(primitive, change), [primitive])).toMatch(new RegExp(`- ${primitive} on .*must be`, 's'));
  });

  test('but not vectors of the opposite sign, or errors within a wider tolerance', () => {
    const flipped = changing('eigh', (x, i, { params, shape, operands, dtype }) => {
      const element = dtype === 'complex128' ? i >> 1 : i;
      return params.vectors && element % shape[1] >= operands[0].shape[1] ? -x : x;
    });
    expect(reportOn(flipped, ['eigh'])).toBe('passed');
    const rough = deviceWith({ ...changing('tanh', (x) => x * 1.0001), supports: floatsOnly });
    expect(checkDevice(rough, { primitives: ['tanh'], tolerance: { float32: 1e-3 } }).accepted).toEqual(['tanh']);
  });

  test('a check that never fails', () => {
    const skipping = ({ sound }) => ({
      compile: (program) => sound.compile({ ...program, nodes: program.nodes.filter((n) => n.primitive !== 'check') }),
    });
    expect(reportOn({ patch: skipping }, ['check'])).toMatch(/must throw OUT_OF_RANGE 'index -?\d+ is .*not succeed/);
  });
});

describe('broken rules are caught', () => {
  const arena = new Uint8Array(1 << 16);
  const overwrite = (buffer, source) => buffer.block.bytes.set(source.block.bytes);
  test.each([
    ['a name with a space', { patch: () => ({ type: 'MY DEVICE' }) }, /type is 'MY DEVICE'/],
    [
      'an upload that keeps the array',
      { patch: ({ adopt }) => ({ upload: (x) => adopt(bytesOfTensor(x)) }) },
      /uploaded array was overwritten/,
    ],
    [
      'an upload that ignores byteOffset',
      {
        patch: ({ adopt }) => ({ upload: ({ data }) => adopt(new Uint8Array(data.buffer.slice(0, data.byteLength))) }),
      },
      /byteOffset/,
    ],
    [
      'a download that lends its memory',
      { patch: () => ({ download: (buffer, type) => tensorOfBytes(type, buffer.block.bytes) }) },
      /downloaded array was overwritten/,
    ],
    [
      'a download of raw bytes',
      { patch: () => ({ download: (buffer, type) => ({ ...type, data: buffer.block.bytes.slice() }) }) },
      /gave Uint8Array .* stored as Uint16Array/,
    ],
    [
      'a memory count that stands still',
      { patch: () => ({ memory: () => ({ tensors: 0, bytes: 0 }) }) },
      /must change memory\(\) by 1 tensors and 260 bytes/,
    ],
    ['a run that leaks', { afterRun: ({ adopt }) => void adopt(new Uint8Array(8)) }, /it leaked/],
    [
      'a run that releases its inputs',
      { afterRun: ({ inputs }) => inputs[0].release() },
      /released more than it owned/,
    ],
    [
      'an input returned without a share',
      {
        afterRun: ({ program, inputs, outputs }) =>
          program.outputs.map((node, i) =>
            node.primitive === 'input' ? (outputs[i].release() ?? inputs[node.params.index]) : outputs[i],
          ),
      },
      /an output may be an input.*released more than it owned/,
    ],
    [
      'outputs that live in an arena',
      {
        afterRun({ outputs: [output] }) {
          if (output === undefined) return;
          arena.set(output.block.bytes);
          output.block.bytes = arena.subarray(0, output.block.bytes.length);
        },
      },
      /a later run leaves earlier outputs alone/,
    ],
    [
      'a donation taken while it is shared',
      {
        afterRun: ({ program, inputs, outputs }) =>
          program.donations.length > 0 ? overwrite(inputs[0], outputs[0]) : undefined,
      },
      /while it is shared: the other reference/,
    ],
    [
      'a share that the first release frees',
      {
        patch: ({ sound }) => ({
          upload(tensor) {
            const buffer = sound.upload(tensor);
            return { ...buffer, release: () => buffer.release(buffer.block.bytes.fill(0)) };
          },
        }),
      },
      /after the original was released/,
    ],
    [
      'a queue that never reports its end',
      {
        patch: ({ sound }) => ({
          compile(program) {
            const executable = sound.compile(program);
            const enqueue = (inputs) => ({ outputs: executable.run(inputs), wait: () => ({ code: 'OK' }), poll() {} });
            return { ...executable, enqueue };
          },
        }),
      },
      /must end in OK, but wait gave OK and poll undefined/,
    ],
    ['an exception', { patch: () => ({ compile: () => null.run }) }, /it threw TypeError.*kit\.test\.ts/],
  ])('%s', (_, faults, message) => {
    expect(reportOn(faults)).toMatch(message);
  });

  test('an operand that is overwritten', () => {
    const inPlace = { afterRun: ({ inputs, outputs }) => outputs[0] && overwrite(inputs[0], outputs[0]) };
    expect(reportOn({ ...inPlace, supports: floatsOnly }, ['exp'])).toMatch(/exp on float32.*changed operand 0/s);
  });
});

test.each([
  [{ type: 'EMPTY' }, {}, /lacks the methods supports, compile/],
  [referenceDevice, { primitives: ['Relu'] }, /'Relu' is not a list of primitives/],
  [referenceDevice, { tolerance: 1e-3 }, /tolerance takes/],
  [referenceDevice, { seed: 0.5 }, /seed/],
])('bad arguments are refused (%#)', (device, options, message) => {
  expect(() => checkDevice(device, options)).toThrow(
    expect.objectContaining({ code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) }),
  );
});

test('the manual describes every primitive', () => {
  const manual = readFileSync(new URL('../../../docs/primitives.md', import.meta.url), 'utf8');
  const { declined } = checkDevice(deviceWith({ supports: () => false }));
  expect(declined.length).toBeGreaterThan(60);
  expect(declined.filter((primitive) => !manual.includes(`\`${primitive}\``))).toEqual([]);
});
