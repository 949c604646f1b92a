// Custom devices as users of the Tensor API meet them.

import { fileURLToPath } from 'node:url';
import {
  Adam,
  cond,
  createContext,
  Dense,
  dropout,
  grad,
  jit,
  LookupTable,
  loadSavedModel,
  loggingDevice,
  memory,
  numericsDevice,
  ones,
  parallelDevice,
  scope,
  tensor,
  variable,
  where,
  whileLoop,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { nameOf, spy } from '../../backend-custom-device/test/support/spy.js';
import { cpu, reference } from './support/contexts.js';
import { alwaysQueuedContext, holdComputeThread } from './support/queues.js';
import { runScript } from './support/script.js';
import { settled } from './support/settle.js';
import { expectClose, failure, values } from './support/values.js';

const MODES = ['eager', 'async'];

describe.each(MODES)('a plug-in in an %s context', (mode) => {
  /** Runs `use`, and then expects every handle that the plug-in made to have been released exactly once. */
  async function withSpy(use) {
    const before = await settled(memory);
    const { context, placement, releases, calls } = spy(createContext({ mode }));
    await scope(async () => void (await use(placement, calls)));
    context.release();
    expect(releases.length).toBeGreaterThan(0);
    expect(releases.filter((count) => count !== 1)).toEqual([]);
    expect(await settled(memory)).toEqual(before);
  }

  test('takes tensors, runs ops, and gives values back', () =>
    withSpy(async (device) => {
      const y = tensor([1, 2])
        .to(device)
        .mul(3)
        .add(tensor([10, 20]));
      expect([y.device, y.shape, await y.toArray()]).toEqual([nameOf('SPY'), [2], [13, 26]]);
      expect(String(y)).toBe(String(tensor([13, 26])));
      expect([y.to(reference).device, values(y.to(reference).neg())]).toEqual([reference.deviceName, [-13, -26]]);
      expect(tensor([1, 1]).add(y).device).toBe(nameOf('SPY'));
    }));

  test('takes gradients of any order, and through copies', () =>
    withSpy((device) => {
      const cube = (x) => x.pow(3).sum();
      const x = tensor([1, 2], { context: device });
      expect(values(grad(grad(cube))(x))).toEqual([6, 12]);
      const slope = grad((v) => cube(v.to(device).to(device)))(tensor([1, 2]));
      expect([slope.device, values(slope)]).toEqual([cpu.deviceName, [3, 12]]);
    }));

  test('runs a jitted function as one op, with its gradient', () =>
    withSpy((device, calls) => {
      const scale = tensor([2, 3], { context: device });
      using f = jit((x) => x.square().mul(scale).sum());
      const x = tensor([1, 2], { context: device });
      calls.length = 0;
      const y = f(x);
      expect(calls).toEqual([`StatefulPartitionedCall for '${nameOf('SPY')}'`]);
      expect([y.item(), values(grad(f)(x))]).toEqual([14, [4, 12]]);
    }));

  test('holds variables, tables and random state, and trains', () =>
    withSpy((device) => {
      using w = variable([0, 0], { name: 'w', context: device });
      using adam = new Adam({ learningRate: 0.1 });
      using step = jit(() => adam.minimize(() => w.sub([1, -2]).square().sum()));
      for (let count = 0; count < 200; count++) step().dispose();
      expectClose(w, [1, -2], 1e-3);
      expect([w.name, w.dtype, w.shape, w.device]).toEqual(['w', 'float32', [2], nameOf('SPY')]);
      using table = new LookupTable(['a'], [7], { context: device });
      expect(values(table.lookup(['a', 'b']))).toEqual([7, 0]);
      expect(new Set(values(dropout(ones([100], { context: device }), 0.5)))).toEqual(new Set([0, 2]));
    }));

  test('loses no handle to a failure', () =>
    withSpy((device) => {
      const x = tensor([1, 2], { context: device });
      failure(() => x.add([1, 2, 3]));
      failure(() => grad((v) => v.exp().reshape([3]))(x));
      using pick = jit((v, index) => v.exp().gather(index));
      failure(() => pick(x, tensor(5n, { context: device })).item());
    }));
});

test('a variable whose first assignment fails is released', () => {
  const { placement, releases, wrap, context } = spy(createContext(), nameOf('SPY'), {
    execute(op) {
      if (op.name !== 'VarHandleOp') throw new Error('read-only');
      return op.run([], context).map((output) => wrap(placement, output));
    },
  });
  expect(failure(() => variable(1, { context: placement }), 'UNKNOWN').message).toContain('read-only');
  expect(releases).toEqual([1, 1]);
});

test.each([
  ['a plug-in', () => spy().placement],
  ['the logging device', () => loggingDevice({ log() {} })],
  ['the numerics device', () => numericsDevice()],
  ['a parallel device', () => parallelDevice([cpu])],
])('a SavedModel loads and runs on %s', async (_, create) => {
  const folder = fileURLToPath(new URL('../../../fixtures/models/made/keras-cnn-batchnorm/model', import.meta.url));
  using device = create();
  using plain = await loadSavedModel(folder);
  using placed = await loadSavedModel(folder, { context: device });
  const inputsIn = (context) =>
    Object.fromEntries(
      Object.entries(plain.signatures.serving_default.inputs).map(([name, { dtype, shape }]) => [
        name,
        ones(
          shape.map((size) => size ?? 2),
          { dtype, context },
        ),
      ]),
    );
  const [expected] = Object.values(await plain.run(inputsIn(cpu)));
  const [actual] = Object.values(await placed.run(inputsIn(device)));
  expect(actual.device).toBe(device.deviceName);
  expectClose(actual, values(expected));
});

describe('the logging device', () => {
  test('lets an async context run behind it, and is read without blocking', async () => {
    using log = loggingDevice({ context: alwaysQueuedContext(), log() {} });
    using release = holdComputeThread();
    const y = tensor([1, 2], { context: log }).square();
    const reading = y.toArray();
    expect(y.handle.data.underlying.state).toBe('pending');
    release();
    expect(await reading).toEqual([1, 4]);
  });

  test('reports each op with its shapes, and failures too', () => {
    const [lines, ops] = [[], []];
    using log = loggingDevice({ log: (line, op) => lines.push(line) && ops.push(op) });
    const x = tensor([[1, 2, 3]], { context: log });
    x.matmul(x, { transposeB: true });
    jit(function twice(v) {
      return [v.add(v), v.sum()];
    })(x);
    failure(() => x.matmul(x));
    expect(lines).toEqual([
      'MatMul(float32[1, 3], float32[1, 3]) -> float32[1, 1]',
      'StatefulPartitionedCall<twice>(float32[1, 3]) -> (float32[1, 3], float32[])',
      'MatMul(float32[1, 3], float32[1, 3]) -> INVALID_ARGUMENT',
    ]);
    expect(ops[0]).toMatchObject({ name: 'MatMul', attrs: { transpose_b: true }, outputs: [{ shape: [1, 1] }] });
  });

  test('takes the first free name, and stacks on another custom device', () => {
    const context = createContext();
    const lines = [];
    const inner = loggingDevice({ context: numericsDevice({ context }), log: (line) => lines.push(`inner ${line}`) });
    const outer = loggingDevice({ context: inner, log: (line) => lines.push(`outer ${line}`) });
    expect([inner.deviceName, outer.deviceName]).toEqual([nameOf('LOG', 0), nameOf('LOG', 1)]);
    expect(tensor(4).to(outer).sub(1).item()).toBe(3);
    expect(lines.map((line) => line.split('(')[0])).toEqual(['inner Sub', 'outer Sub']);
    failure(() => tensor(-1, { context: outer }).log());
  });

  test('lets a model with plain variables run on its inputs, and be trained', () => {
    const names = new Set();
    using log = loggingDevice({ log: (_, op) => names.add(op.name) });
    const layer = new Dense(2, 1);
    const adam = new Adam({ learningRate: 0.1 });
    const x = tensor([[1, 2]], { context: log });
    const losses = Array.from({ length: 150 }, () =>
      adam.minimize(() => layer.forward(x).sub(5).square().sum()).item(),
    );
    expect(losses.at(-1)).toBeLessThan(1e-3);
    expect([...names]).toContain('BiasAddGrad');
  });
});

describe.each(MODES)('the numerics device in an %s context', (mode) => {
  const context = numericsDevice({ context: createContext({ mode }) });

  test.each(['float16', 'bfloat16', 'float32', 'float64', 'complex64'])('stops at the first fault in %s', (dtype) => {
    const x = tensor(
      [
        [1, 2],
        [0, 4],
      ],
      { context },
    ).cast(dtype);
    const { message } = failure(() => x.div(x).add(1));
    expect(message).toContain(`Div: output 0, ${dtype}[2, 2], has NaN at [1, 0].`);
  });

  test('names the op inside a function, a branch or a loop', () => {
    const shrink = jit(function shrink(x) {
      const halve = (v) =>
        cond(
          v.greater(0),
          () => v.log(),
          () => v.sqrt(),
        );
      return whileLoop((v) => v.less(100), halve, x);
    });
    expect(failure(() => shrink(tensor(2, { context }))).message).toMatch(/^Sqrt: .*NaN.*inside shrink > /s);
  });

  test('finds a fault of a gradient, of an input and of an update', () => {
    expect(failure(() => grad((x) => x.sqrt())(tensor(0, { context }))).message).toMatch(/^SqrtGrad: .*Infinity/);
    expect(failure(() => tensor([1, NaN]).to(context).neg()).message).toContain('which already has NaN at [1]');
    const w = variable(3e38, { name: 'w', context });
    expect(failure(() => w.assignAdd(3e38)).message).toMatch(/^AssignAddVariableOp: the variable 'w'.*Infinity/);
  });

  test('can let a mask of -Infinity pass', () => {
    const masked = (device) =>
      where(tensor([true, false], { context: device }), tensor([1, 2], { context: device }), -Infinity).softmax();
    failure(() => masked(context));
    expect(values(masked(numericsDevice({ allowInfinity: true })))).toEqual([1, 0]);
  });

  test('leaks nothing when it stops', async () => {
    const before = await settled(memory);
    scope(() => {
      using f = jit((x) => x.add(1).log().mul(2));
      failure(() => f(tensor(-1, { context })));
    });
    expect(await settled(memory)).toEqual(before);
  });
});

test("the numerics device names the user's line", async () => {
  const { stdout } = await runScript(`import { numericsDevice, tensor } from 'haft';
    const x = tensor([1, -1], { context: numericsDevice() });
    function risky() {
      return x.log();
    }
    try { risky(); } catch (error) { console.log(error.message); }`);
  expect(stdout).toMatch(/^Log: .*The op ran from \S*\[eval1\]:4:16\n$/s);
});
