import { join } from 'node:path';
import { randomNormal, saveCheckpoint, Tensor, tensor, variable, zeros } from 'haft';
import { expect, test } from 'vitest';
import { scratch } from '../../../packages/formats/test/support/files.js';
import { askPython, encodeAll } from '../support/python.js';

const REALS = 'float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64'.split(' ');

function everyKindOfTensor() {
  const base = randomNormal([3, 5], { seed: 1 }).abs().mul(30);
  const strings = [[], [0, 255, 0], Array(300).fill(97)].map((bytes) => Uint8Array.from(bytes));
  return {
    ...Object.fromEntries([...REALS, 'complex64', 'complex128'].map((dtype) => [dtype, base.cast(dtype)])),
    bool: base.greater(20),
    strings: Tensor.fromBytes(strings, { dtype: 'string', shape: [3] }),
    scalar: tensor('naïve'),
    empty: zeros([2, 0]),
    'layer/κ': variable(base),
    large: randomNormal([1500, 1000], { seed: 2 }),
  };
}

test('TensorFlow reads what saveCheckpoint writes', async () => {
  const folder = scratch();
  const mixed = everyKindOfTensor();
  // More keys than fit in one block of the index.
  const many = Object.fromEntries(
    Array.from({ length: 9000 }, (_, i) => [`block_${i}/${'w'.repeat(i % 40)}`, tensor(i)]),
  );
  await saveCheckpoint(join(folder, 'many'), many);
  await saveCheckpoint(join(folder, 'mixed'), { replaced: tensor(1) });
  await saveCheckpoint(join(folder, 'mixed'), mixed);

  const paths = [join(folder, 'many'), join(folder, 'mixed'), folder];
  const replies = await askPython(
    'tensorflow',
    'read_checkpoint.py',
    paths.map((path) => ({ path })),
  );
  expect(replies[0]).toEqual({ tensors: await encodeAll(many) });
  expect(replies[1]).toEqual({ tensors: await encodeAll(mixed) });
  expect(replies[2]).toEqual(replies[1]);
});
