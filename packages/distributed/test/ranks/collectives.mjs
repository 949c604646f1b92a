import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { init } from '@haft/distributed';
import { complex, createContext, memory, ones, range, scope, tensor, variable, zeros } from '@haft/tensor';
import { cpuInfo } from '../../../backend-cpu/dist/internal.js';
import { failureOf, report } from './report.mjs';

scope(() => void ones([64, 64]).matmul(ones([64, 64])));
const { threads } = cpuInfo();
const world = await init();
const { rank, size } = world;
const read = async (result) => (await result).toArray();
const found = { size, threads, isSameWorld: world === (await init()), reduced: {}, failures: {} };

// Around the sizes of a bucket and of a piece of a message. It comes first, while there is no garbage to collect.
const before = memory();
found.fused = await scope(async () => {
  const lengths = [3, 2 ** 18 - 3, 1, 2 ** 20 + 5, 0, 17];
  const counting = lengths.map((length, index) => range(0, length).cast(index === 2 ? 'int32' : 'float32'));
  const own = counting.map((x) => x.add(rank));
  const [sums, copies] = await Promise.all([world.allReduce(own), world.broadcast(own, { root: 1 })]);
  const same = (a, b) => a.equal(b).all().item();
  return counting.map((x, index) => same(sums[index], x.mul(3).add(3)) && same(copies[index], x.add(1)));
});
found.leaked = memory().tensors - before.tensors;

for (const dtype of ['float32', 'float64', 'float16', 'bfloat16', 'int8', 'int32', 'int64']) {
  const x = tensor([rank + 1, -3 * rank, 4], { dtype });
  const results = await Promise.all(['sum', 'mean', 'min', 'max'].map((op) => world.allReduce(x, { op })));
  const values = await Promise.all([x, ...results].map((each) => each.cast('float64').toArray()));
  found.reduced[dtype] = { dtypes: results.map((each) => each.dtype), values };
}
const withNaN = tensor([0, 1, 2].map((place) => (place === rank ? Number.NaN : 1)));
found.nan = [await read(world.allReduce(withNaN, { op: 'min' })), await read(world.allReduce(withNaN, { op: 'max' }))];
const bytes = ones([100], { dtype: 'uint8' }).mul(200);
found.bytes = [(await read(world.allReduce(bytes)))[0], (await read(world.allReduce(bytes, { op: 'mean' })))[0]];
found.huge = await read(world.allReduce(tensor(2n ** 63n - 1n + BigInt(rank), { dtype: 'uint64' }), { op: 'max' }));
const sum = await world.allReduce(complex(tensor(rank), tensor(1)));
found.complex = Array.from(await sum.data());

found.broadcast = await read(world.broadcast(tensor([rank === 2, rank !== 2]), { root: 2 }));
found.gathered = [await read(world.allGather(tensor(rank))), await read(world.allGather(tensor([[rank, 7]])))];
found.empty = [(await world.allReduce(zeros([0, 2]))).shape, (await world.allGather(zeros([0, 2]))).shape];
found.shard = await world.shard({ x: range(0, 8) }).x.toArray();

// The first is still being computed on one rank when the second is ready, and both change after the call.
const context = createContext({ mode: 'async' });
const square = ones([400, 400], { context: rank === 0 ? context : undefined });
const [slow, weights] = [square.matmul(square).mean(), variable(1)];
const ordered = [world.allReduce(slow), world.allReduce(weights)];
slow.dispose();
weights.assign(100);
found.ordered = await Promise.all(ordered.map(read));
found.keepsContext = (await ordered[0]).context === square.context;

// The others enter the barrier only after a timer of rank 0 has fired during its own.
const signal = join(process.env.REPORTS, 'timer');
if (rank === 0) setTimeout(() => writeFileSync(signal, ''), 50);
else while (!existsSync(signal)) await new Promise((resolve) => setTimeout(resolve, 20));
await world.barrier();
found.timerFired = existsSync(signal);

const isOdd = rank === 1;
const mistakes = {
  shape: () => world.allReduce(zeros(isOdd ? [3, 2] : [2, 3])),
  dtype: () => world.broadcast([zeros([1]), zeros([1], { dtype: isOdd ? 'int32' : 'float32' })]),
  rows: () => world.allGather(zeros([rank])),
  op: () => world.allReduce(zeros([1]), { op: isOdd ? 'max' : 'sum' }),
  call: () => (isOdd ? world.barrier() : world.allGather(zeros([1]))),
  argument: () => world.allReduce(isOdd ? 5 : zeros([1])),
  poisoned: () => world.allReduce(ones([1], { context }).gather(tensor([isOdd ? 9 : 0], { dtype: 'int32' }))),
};
for (const [name, mistake] of Object.entries(mistakes)) found.failures[name] = await failureOf(mistake());
found.afterFailures = await read(world.allReduce(tensor(1)));

if (rank !== 2) found.afterExit = [await failureOf(world.barrier()), await failureOf(world.allReduce(tensor(1)))];
report(rank, found);
