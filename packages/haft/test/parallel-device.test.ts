import {
  Adam,
  cond,
  createContext,
  grad,
  jit,
  loggingDevice,
  memory,
  parallelDevice,
  randomUniform,
  rawOp,
  registerCustomDevice,
  StatusError,
  scope,
  tensor,
  variable,
  variableGrads,
  vjp,
  whileLoop,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { cpu, reference } from './support/contexts.js';
import { alwaysQueuedContext } from './support/queues.js';
import { settled } from './support/settle.js';

const failsWith = (code, text) => expect.objectContaining({ code, message: expect.stringMatching(text) });
const lists = (tensors) => tensors.map((x) => [...x.dataSync()]);

function pair(contexts = [cpu, reference]) {
  const parallel = parallelDevice(contexts);
  const pack = (...values) => parallel.pack(values.map((each) => tensor(each, { context: cpu })));
  return { parallel, pack, read: (x) => lists(parallel.unpack(x)) };
}

describe('tensors', () => {
  test('an op runs on every device, with its constants, and nothing leaks', async () => {
    const { parallel, pack, read } = pair();
    const before = await settled(memory);
    scope(() => {
      const y = pack([1, 2], [3, 4])
        .mul(10)
        .add(tensor([1, 0], { context: parallel }));
      expect(read(y)).toEqual([
        [11, 20],
        [31, 40],
      ]);
      expect(parallel.unpack(y).map((part) => part.device)).toEqual([cpu.deviceName, reference.deviceName]);
    });
    expect(memory()).toEqual(before);
  });

  test('a summary shows each component', () => {
    const { pack } = pair([cpu, createContext()]);
    expect(pack([1, 2], [3, 4]).handle.summarizeValue()).toBe('{"CPU:0": [1 2], "CPU:1": [3 4]}');
    expect(String(variable(pack(1, 2)))).toBe('Variable float32[] {"CPU:0": 1, "CPU:1": 2}');
  });

  test('sizes that differ are unknown, and ranks that differ leave no shape', () => {
    const { parallel, pack, read } = pair();
    const x = parallel.shard(tensor([[1], [2], [3]], { context: cpu }));
    expect([x.partialShape, x.handle.dim(0), x.handle.numElements]).toEqual([[null, 1], -1, -1]);
    expect(read(grad((v) => v.mean())(x))).toEqual([[0.5, 0.5], [1]]);
    expect(() => x.shape).toThrow(failsWith('FAILED_PRECONDITION', /no one size/));
    expect(() => pack([1], 2).shape).toThrow(failsWith('UNIMPLEMENTED', /differ in rank/));
    expect(read(pack([1], 2).neg())).toEqual([[-1], [-2]]);
  });

  test('it is copied off only if there is one device, and never on', () => {
    const { parallel, pack } = pair();
    expect(() => pack(1, 2).item()).toThrow(failsWith('UNIMPLEMENTED', /unpack/));
    expect(() => pack(1, 2).to(cpu)).toThrow(failsWith('UNIMPLEMENTED', /unpack/));
    const single = pair([cpu]);
    expect(single.pack(5).item()).toBe(5);
    for (const target of [parallel, single.parallel]) {
      expect(() => tensor(1).to(target)).toThrow(failsWith('UNIMPLEMENTED', /replicate/));
    }
  });

  test('wrong counts, dtypes, inputs and placements are refused, and leak nothing', async () => {
    const { parallel, pack } = pair();
    const before = await settled(memory);
    scope(() => {
      const [x, plain] = [pack(1, 2), tensor(1, { context: cpu })];
      expect(() => pack(1, 2, 3)).toThrow(failsWith('INVALID_ARGUMENT', /2 devices, but 3/));
      expect(() => rawOp('TPUReplicatedOutput', [x], { num_replicas: 3 })).toThrow(failsWith('INVALID_ARGUMENT', /3/));
      expect(() => pack(1, 2n)).toThrow(failsWith('INTERNAL', /float32 and int64/));
      expect(() => x.add(plain)).toThrow(failsWith('INVALID_ARGUMENT', /input 1 is on .*CPU:0/));
      expect(() => plain.add(x)).toThrow(failsWith('INTERNAL', /explicitly/));
      expect(() => parallel.pack([x, x])).toThrow(failsWith('INVALID_ARGUMENT', /plain/));
      expect(() => parallel.unpack(plain)).toThrow(failsWith('INVALID_ARGUMENT', /not the parallel device/));
      expect(() => jit(() => parallel.unpack(x))()).toThrow(failsWith('FAILED_PRECONDITION', /outside/));
      expect(() => parallel.allReduce(pack([1], [1, 2]))).toThrow(failsWith('INVALID_ARGUMENT', /differ in shape/));
      expect(() => parallel.allReduce(x, 'product')).toThrow(failsWith('INVALID_ARGUMENT', /sum, mean/));
      expect(() => parallelDevice([])).toThrow(failsWith('INVALID_ARGUMENT', /one or more/));
      const one = () => tensor([1, 2], { context: parallel }).gather(pack(0n, 5n));
      expect(one).toThrow(failsWith('INVALID_ARGUMENT', /5/));
    });
    expect(memory()).toEqual(before);
  });

  test('a failure cancels the devices after it, and outranks a cancellation', () => {
    const context = createContext();
    const asked = [];
    const failing = (code, id) =>
      registerCustomDevice(context, `/job:localhost/replica:0/task:0/device:FAIL:${id}`, {
        copyToDevice() {},
        copyFromDevice() {},
        execute() {
          asked.push(id);
          throw new StatusError(code, `from ${id}`);
        },
      });
    const parallel = parallelDevice(['CANCELLED', 'DATA_LOSS', 'ABORTED'].map(failing));
    expect(() => rawOp('NoOp', [], {}, { context: parallel })).toThrow(failsWith('DATA_LOSS', 'from 1'));
    expect(asked).toEqual([0, 1]);
  });

  test('a failure in one queue reaches wait and its own component, and no other', async () => {
    const { parallel, pack } = pair([alwaysQueuedContext(), alwaysQueuedContext()]);
    const [good, bad] = parallel.unpack(pack([1, 2], [3, 4]).gather(pack(1n, 5n).abs()));
    await expect(parallel.wait()).rejects.toThrow(failsWith('INVALID_ARGUMENT', /5/));
    await expect(bad.data()).rejects.toThrow(failsWith('INVALID_ARGUMENT', /5/));
    expect(await good.toArray()).toBe(2);
    parallel.clearError();
    await parallel.wait();
  });

  test('replicas draw the same random numbers, so layers start equal', async () => {
    const { parallel, read } = pair([cpu, cpu]);
    const before = await settled(memory);
    const [first, second] = scope(() => read(randomUniform([4], { context: parallel })));
    expect([new Set(first).size, second]).toEqual([4, first]);
    expect(memory()).toEqual(before);
    parallel.release();
    expect(memory()).toEqual(before);
  });
});

describe('all-reduce', () => {
  test.each([
    ['sum', [4, 10], [3, 3], [3, 3]],
    ['mean', [2, 5], [1.5, 1.5], [1.5, 1.5]],
    ['max', [3, 5], [0, 1.5], [3, 1.5]],
    ['min', [1, 5], [3, 1.5], [0, 1.5]],
  ])('%s, with its gradient, eagerly and under jit', (reduction, total, ...gradients) => {
    const { parallel, pack, read } = pair();
    const f = (x) => parallel.allReduce(x, reduction);
    for (const each of [f, jit(f)]) {
      const { outputs, pullback } = vjp(each, [pack([1, 5], [3, 5])]);
      expect(read(outputs[0])).toEqual([total, total]);
      expect(read(pullback([pack([1, 1], [2, 2])])[0])).toEqual(gradients);
    }
  });

  test('groups are reduced apart', () => {
    const { parallel, pack, read } = pair([cpu, cpu, reference, cpu]);
    const sum = (...groups) =>
      rawOp('CrossReplicaSum', [pack(1, 2, 4, 8), tensor(groups, { dtype: 'int32', context: parallel })]);
    expect(read(sum([0, 2], [3, 1])[0]).flat()).toEqual([5, 10, 5, 10]);
    expect(() => sum([0, 1], [1, 2])).toThrow(failsWith('INVALID_ARGUMENT', /each of the 4/));
  });

  test('a jitted function is cut only where the replicas meet', () => {
    const names = [];
    const watched = loggingDevice({ context: cpu, log: (_, op) => names.push(op.name) });
    const { parallel, pack, read } = pair([cpu, watched]);
    const y = jit((x) => parallel.allReduce(x.square().add(1)).sub(x).mul(2))(pack(1, 2));
    expect(names).toEqual(['StatefulPartitionedCall', 'StatefulPartitionedCall']);
    expect(read(y).flat()).toEqual([12, 10]);
  });

  test('in a loop or a branch it needs every replica to take the same way', () => {
    const { parallel, pack, read } = pair();
    const loop = jit((x) =>
      whileLoop(
        ([v]) => parallel.allReduce(v, 'max').less(20),
        ([v]) => [v.add(parallel.allReduce(v))],
        [x],
      ),
    );
    expect(read(loop(pack(1, 2))[0]).flat()).toEqual([40, 41]);
    const branch = jit((x) =>
      cond(
        x.greater(1),
        () => parallel.allReduce(x),
        () => x,
      ),
    );
    expect(read(branch(pack(2, 3))).flat()).toEqual([5, 5]);
    expect(() => branch(pack(1, 2))).toThrow(failsWith('INVALID_ARGUMENT', /same on every device/));
  });

  test('on an ordinary device it throws rather than pass for a total', () => {
    const { parallel } = pair();
    expect(() => jit((x) => parallel.allReduce(x))(tensor(1))).toThrow(failsWith('INVALID_ARGUMENT', /2 replicas/));
  });
});

describe('training', () => {
  test('gradients flow through replicate, shard and unpack, to any order', () => {
    const { parallel } = pair();
    const data = tensor([1, 2, 3], { context: cpu });
    const last = (w) => parallel.unpack(parallel.shard(data).mul(parallel.replicate(w).square()).sum())[1].to(cpu);
    const w = tensor(5, { context: cpu });
    expect([last, grad(last), grad(grad(last))].map((f) => f(w).item())).toEqual([75, 30, 6]);
  });

  test('a variable has a value on each device, which an optimizer updates', async () => {
    const { parallel, pack, read } = pair();
    const before = await settled(memory);
    scope(() => {
      using w = variable(pack(1, -1), { name: 'w' });
      using adam = new Adam({ learningRate: 0.25 });
      adam.apply(variableGrads(() => w.square()).grads);
      expect([w.name, w.shape, w.device]).toEqual(['w', [], parallel.deviceName]);
      expect(read(w).flat()).toEqual([expect.closeTo(0.75, 5), expect.closeTo(-0.75, 5)]);
    });
    expect(memory()).toEqual(before);
  });
});
