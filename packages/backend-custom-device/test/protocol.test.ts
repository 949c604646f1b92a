import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { CustomDeviceTensorHandle, findCustomDevice, packHandles } from '@haft/backend-custom-device';
import { copyToContext } from '@haft/backend-custom-device/internal';
import { GraphContext } from '@haft/backend-graph';
import { ImmediateExecutionTensorHandle, isa } from '@haft/core';
import { createContext, registerCustomDevice, StatusError } from 'haft';
import { describe, expect, test, vi } from 'vitest';
import { CPU, failureOf, floats, nameOf, run, spy, valuesOf } from './support/spy.js';

const SPY = nameOf('SPY');

describe('registration', () => {
  test.each([
    ['/device:SPY:1', 'INVALID_ARGUMENT'],
    ['/job:localhost/replica:0/task:0/device:SPY:*', 'INVALID_ARGUMENT'],
    ['SPY:1', 'INVALID_ARGUMENT'],
    [null, 'INVALID_ARGUMENT'],
    [CPU, 'ALREADY_EXISTS'],
    [SPY, 'ALREADY_EXISTS'],
  ])('the name %s is refused with %s, and the device deleted at once', (name, code) => {
    const first = spy();
    const deleted = vi.fn();
    expect(failureOf(() => spy(first.context, name, { delete: deleted }))).toMatch(code);
    expect(deleted).toHaveBeenCalledOnce();
    expect(findCustomDevice(first.context, SPY)).toBe(first.placement);
    expect(findCustomDevice(first.context, CPU)).toBeUndefined();
  });

  test.each(['SPY:1', '/device:SPY:1'])('the short name %s is answered with a full one', (name) => {
    expect(failureOf(() => spy(undefined, name))).toMatch("such as '/job:localhost/replica:0/task:0/device:");
  });

  test('a device that lacks a callback is told which', () => {
    expect(failureOf(() => registerCustomDevice(createContext(), SPY, { execute() {} }))).toMatch(
      /INVALID_ARGUMENT.*copyToDevice and copyFromDevice/,
    );
  });

  test('a device is deleted once, with its context, and its handles can still be released', () => {
    const { context, placement, calls, releases } = spy();
    const x = floats(placement, 1);
    context.release();
    placement.release();
    expect(calls).toEqual(['copy in', 'delete']);
    expect(failureOf(() => x.resolve())).toMatch(/FAILED_PRECONDITION.*has been released/);
    x.unref();
    expect(releases).toEqual([1]);
  });

  test('releasing a placement frees its name', () => {
    const { context, placement } = spy();
    placement.release();
    expect(valuesOf(floats(spy(context).placement, 3))).toEqual([3]);
  });
});

describe('handles', () => {
  test('are of their own kind, and answer from the callbacks', () => {
    const { placement, calls } = spy();
    const x = floats(placement, 1, 2, 3);
    expect([x.kind, isa(x, CustomDeviceTensorHandle), isa(x, ImmediateExecutionTensorHandle)]).toEqual([
      'kCustomDevice',
      true,
      false,
    ]);
    expect([x.deviceName, x.backingDeviceName, x.deviceType, x.deviceId]).toEqual([SPY, SPY, 'SPY', 0]);
    expect([x.shape, x.numElements, x.status.code]).toEqual([[3], 3, 'OK']);
    expect(x.debugString()).toBe(`TensorHandle([1 2 3], shape=[3], dtype=DT_FLOAT, device="${SPY}")`);
    expect(calls).toEqual(['copy in', `copy out to ${CPU}`]);
  });

  test('a summary replaces resolving, and a shape that fails is reported as such', () => {
    const { placement, calls } = spy();
    const x = placement.wrap({
      dtype: 'int8',
      get shape() {
        throw new RangeError('not yet');
      },
      summarize: () => 'secret',
      release() {},
    });
    expect(x.debugString()).toBe(`TensorHandle(secret, shape=<error computing shape>, dtype=DT_INT8, device="${SPY}")`);
    expect(failureOf(() => x.numDims)).toMatch(/UNKNOWN.*RangeError: not yet/);
    expect(calls).toEqual([]);
  });

  test('data is released at the last unref, which may be that of an op', () => {
    const { context, placement, releases } = spy();
    const x = floats(placement, 1);
    const operation = context.createOperation();
    operation.reset('Neg');
    operation.addInput(x.copy());
    x.unref();
    x.unref();
    expect(releases).toEqual([0]);
    operation.release();
    expect(releases).toEqual([1]);
  });

  test('data is released at once if no handle can be made of it', () => {
    const { placement } = spy();
    const release = vi.fn();
    const data = { dtype: 'float32', shape: [], release };
    expect(failureOf(() => placement.wrap({ ...data, dtype: 'float' }))).toMatch('INVALID_ARGUMENT');
    expect(release).toHaveBeenCalledTimes(1);
  });

  test('a forgotten handle is released after garbage collection, and a released one is not again', async () => {
    setFlagsFromString('--expose-gc');
    const collect = runInNewContext('gc');
    const { placement, releases } = spy();
    (() => {
      floats(placement, 1).unref();
      floats(placement, 2);
    })();
    await vi.waitFor(() => {
      collect();
      expect(releases).toEqual([1, 1]);
    }, 30_000);
  });

  test('a release that throws warns, and stops nothing else from being freed', () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const { context, placement, releases } = spy();
    const fail = () => {
      throw new Error('stuck');
    };
    const inputs = [placement.wrap({ dtype: 'float32', shape: [], release: fail }), floats(placement, 1)];
    const operation = context.createOperation();
    operation.addInputs(inputs);
    for (const input of inputs) input.unref();
    operation.release();
    expect(releases).toEqual([1]);
    expect(warn.mock.calls).toEqual([[expect.stringContaining('Error: stuck')]]);
    warn.mockRestore();
  });
});

describe.each(['eager', 'async'])('placement in an %s context', (mode) => {
  const create = (overrides?) => spy(createContext({ mode }), SPY, overrides);
  const variableIn = (context, device, value) => {
    const [resource] = run(context, 'VarHandleOp', [], { device, attrs: { dtype: 'float32', shape: null } });
    run(context, 'AssignVariableOp', [resource, value]);
    return resource;
  };

  test('inputs on two custom devices are refused, whatever is asked for', () => {
    const { context, placement } = create({ shallPin: () => true });
    const inputs = [floats(placement, 1), floats(spy(context, nameOf('SPY', 1)).placement, 2)];
    for (const device of ['', SPY, CPU]) {
      expect(failureOf(() => run(context, 'AddV2', inputs, { device }))).toMatch(/INVALID_ARGUMENT.*SPY:0 and .*SPY:1/);
    }
  });

  test('a device that pins an op outranks a physical resource and the request', () => {
    const { context, placement, calls } = create({ shallPin: (op) => op.name === 'AssignAddVariableOp' });
    const resource = variableIn(context, '', floats(context, 1));
    run(context, 'AssignAddVariableOp', [resource, floats(placement, 2)], { device: CPU });
    expect(calls).toEqual(['copy in', `AssignAddVariableOp for '${CPU}'`]);
  });

  test('a device that declines an op leaves it to the request', () => {
    const { context, placement } = create({ shallPin: () => false });
    const x = floats(placement, 2);
    const deviceOf = (where, device) => run(where, 'Neg', [x], { device })[0].deviceName;
    expect([deviceOf(context, ''), deviceOf(placement, ''), deviceOf(context, SPY)]).toEqual([CPU, CPU, SPY]);
  });

  test('a custom resource outranks the request', () => {
    const { context, calls } = create();
    const resource = variableIn(context, SPY, floats(context, 1, 2));
    const [value] = run(context, 'ReadVariableOp', [resource], { device: CPU, attrs: { dtype: 'float32' } });
    expect(calls).toEqual([`VarHandleOp for '${SPY}'`, "AssignVariableOp for ''", `ReadVariableOp for '${CPU}'`]);
    expect([value.deviceName, valuesOf(value)]).toEqual([SPY, [1, 2]]);
  });

  test('a physical resource leaves the op to the request', () => {
    const { context, placement, calls } = create();
    const resource = variableIn(context, '', floats(context, 1));
    const x = floats(placement, 2);
    run(context, 'AssignAddVariableOp', [resource, x]);
    run(context, 'AssignAddVariableOp', [resource, x], { device: SPY });
    expect(calls).toEqual(['copy in', `copy out to ${CPU}`, `AssignAddVariableOp for '${SPY}'`]);
    expect(valuesOf(run(context, 'ReadVariableOp', [resource], { attrs: { dtype: 'float32' } })[0])).toEqual([5]);
  });

  test('the request outranks the inputs, which are copied out first', () => {
    const { context, placement, calls } = create();
    const [y] = run(context, 'Sub', [floats(placement, 5), floats(context, 2)], { device: '/cpu:0' });
    expect([y.deviceName, valuesOf(y), calls]).toEqual([CPU, [3], ['copy in', `copy out to ${CPU}`]]);
  });

  test('only the full name selects a custom device', () => {
    const { context } = create();
    const x = floats(context, 1);
    expect(run(context, 'Neg', [x], { device: SPY })[0].deviceName).toBe(SPY);
    expect(failureOf(() => run(context, 'Neg', [x], { device: '/device:SPY:0' }))).toMatch('INVALID_ARGUMENT');
  });

  test('with no request an op follows its inputs, and arrives as it was built', () => {
    const execute = vi.fn(() => []);
    const { context, placement } = create({ execute });
    const inputs = [floats(context, 1), floats(placement, 2)];
    run(context, 'MatMul', inputs, { attrs: { transpose_b: true } });
    const [[op]] = execute.mock.calls;
    expect([op.name, op.deviceName, op.attrs]).toEqual(['MatMul', '', { transpose_b: true }]);
    expect([op.context === context, ...op.inputs.map((input, index) => input === inputs[index])]).not.toContain(false);
  });

  test('a call of a registered function is one op', () => {
    const { context, placement, calls } = create();
    const trace = new GraphContext('cube');
    const x = trace.addParameter({ dtype: 'float32', shape: null });
    context.registerFunction(trace.finalize(run(trace, 'Mul', [...run(trace, 'Square', [x]), x])));
    const [y] = run(context, 'cube', [floats(placement, 2, 3)]);
    expect(calls).toEqual(['copy in', "cube for ''"]);
    expect(valuesOf(y)).toEqual([8, 27]);
  });
});

describe('failures', () => {
  const throwing = (error) => () => {
    throw error;
  };

  test('a status reaches the caller as it is, and any other exception becomes one', () => {
    const refusal = new StatusError('PERMISSION_DENIED', 'refused');
    const bug = new TypeError('oops');
    const { context, placement } = spy(undefined, SPY, {
      execute: throwing(refusal),
      copyFromDevice: throwing(bug),
      pack: throwing('text'),
    });
    const x = floats(placement, 1);
    expect(() => run(context, 'Abs', [x])).toThrow(refusal);
    expect(() => x.resolve()).toThrow(expect.objectContaining({ code: 'UNKNOWN', cause: bug }));
    expect(failureOf(() => packHandles(context, [x]))).toBe(`UNKNOWN: pack: the device ${SPY} threw text`);
    const other = spy(undefined, SPY, { copyToDevice: throwing(null) });
    expect(failureOf(() => floats(other.placement, 1))).toMatch(/UNKNOWN: copyToDevice/);
  });

  test('what a callback wrapped before it threw is released, but not what it kept', () => {
    let kept: CustomDeviceTensorHandle;
    const { context, placement, releases, wrap } = spy(undefined, SPY, {
      execute() {
        wrap(placement, floats(context, 1));
        wrap(placement, floats(context, 2)).unref();
        kept = wrap(placement, floats(context, 3)).ref();
        kept.unref();
        throw new Error('halfway');
      },
    });
    expect(failureOf(() => run(placement, 'NoOp', []))).toMatch('UNKNOWN');
    expect(releases).toEqual([1, 1, 0]);
    expect(valuesOf(kept)).toEqual([3]);
  });

  test.each([
    ['nothing', () => undefined],
    ['a promise', async () => []],
    ['a bare handle', (make) => make()],
    ['a number among its handles', (make) => [make(), 1]],
    ['too many outputs', (make) => [make(), make()]],
  ])('a device that returns %s is at fault, and loses no handle', (_, result) => {
    const { context, placement, releases, wrap } = spy(undefined, SPY, {
      execute: () => result(() => wrap(placement, floats(context, 1))),
    });
    expect(failureOf(() => run(placement, 'Neg', [floats(context, 1)]))).toMatch(/INTERNAL: Neg: .*SPY:0/);
    expect(releases.filter((count) => count !== 1)).toEqual([]);
  });

  test('a copy out that stays on the device is at fault', () => {
    const { placement } = spy(undefined, SPY, { copyFromDevice: (handle) => handle.ref() });
    const x = floats(placement, 1);
    expect(failureOf(() => x.resolve())).toMatch(/INTERNAL.*still on it/);
    expect(x.refCount).toBe(1);
  });
});

describe('copies and packing', () => {
  test('a copy calls the target when that is custom, and otherwise the source', () => {
    const first = spy();
    const { context } = first;
    const second = spy(context, nameOf('SPY', 1));
    const x = copyToContext(floats(context, 7), first.placement);
    const y = copyToContext(x, second.placement);
    const z = copyToContext(y, context);
    expect([x, y, z].map((each) => each.deviceName)).toEqual([SPY, second.name, CPU]);
    expect([second.calls, valuesOf(z)]).toEqual([['copy in', `copy out to ${CPU}`], [7]]);
  });

  test('handles of a custom device are packed by it, if it can', () => {
    const plain = spy();
    expect(failureOf(() => packHandles(plain.context, [floats(plain.placement, 1)]))).toMatch('UNIMPLEMENTED');
    const { context, placement } = spy(undefined, SPY, { pack: (handles) => handles.at(-1).ref() });
    expect(valuesOf(packHandles(context, [floats(context, 1), floats(placement, 2)]))).toEqual([2]);
  });

  test('physical handles pack into a COMPOSITE one, which holds them and cannot be read', () => {
    const context = createContext();
    const parts = [floats(context, 1, 2), floats(context, 3, 4)];
    const packed = packHandles(context, parts);
    expect([packed.deviceType, packed.dtype, packed.shape, parts[0].refCount]).toEqual([
      'COMPOSITE',
      'float32',
      [2],
      2,
    ]);
    expect(failureOf(() => packed.resolve())).toMatch('INVALID_ARGUMENT');
    expect(failureOf(() => run(context, 'Neg', [packed]))).toMatch('INVALID_ARGUMENT');
    packed.unref();
    expect(parts[0].refCount).toBe(1);
    expect(failureOf(() => packHandles(context, [parts[0], floats(context, 1)]))).toMatch('INVALID_ARGUMENT');
    expect(failureOf(() => packHandles(context, []))).toMatch('INVALID_ARGUMENT');
  });
});
