import { join } from 'node:path';
import {
  BatchNorm,
  inspectSafetensors,
  randomNormal,
  readSafetensors,
  Tensor,
  tensor,
  writeSafetensors,
  zeros,
} from 'haft';
import { expect, test } from 'vitest';
import { scratch } from '../../../packages/formats/test/support/files.js';
import { askPython, encodeAll } from '../support/python.js';

const CODES = {
  bool: 'BOOL',
  uint8: 'U8',
  int8: 'I8',
  uint16: 'U16',
  int16: 'I16',
  uint32: 'U32',
  int32: 'I32',
  uint64: 'U64',
  int64: 'I64',
  float16: 'F16',
  bfloat16: 'BF16',
  float32: 'F32',
  float64: 'F64',
  complex64: 'C64',
};
const BYTE_CODES = { float8_e5m2: 'F8_E5M2', float8_e4m3fn: 'F8_E4M3' };
const metadata = { note: 'naïve "κ"\n', empty: '' };

function everyKindOfTensor() {
  const base = randomNormal([3, 5], { seed: 1 }).abs().mul(30);
  const bytes = Uint8Array.of(0, 60, 200);
  return {
    ...Object.fromEntries(Object.keys(CODES).map((dtype) => [dtype, base.cast(dtype)])),
    ...Object.fromEntries(
      Object.keys(BYTE_CODES).map((dtype) => [dtype, Tensor.fromBytes(bytes, { dtype, shape: [3] })]),
    ),
    scalar: tensor(7),
    empty: zeros([2, 0]),
    'layer/κ.0': base,
    '10': base,
    large: randomNormal([1500, 1000], { seed: 2 }),
  };
}

test('the reference implementation reads what Haft writes', async () => {
  const [all, weights] = ['all', 'weights'].map((name) => join(scratch(), `${name}.safetensors`));
  const [tensors, model] = [everyKindOfTensor(), new BatchNorm(3)];
  await writeSafetensors(all, tensors, { metadata });
  await model.saveWeights(weights);

  const withCodes = async (named) => {
    const entries = Object.entries(await encodeAll(named));
    return Object.fromEntries(
      entries.map(([name, each]) => [name, { ...each, dtype: { ...CODES, ...BYTE_CODES }[each.dtype] }]),
    );
  };
  expect(await askPython('training-files', 'safetensors_files.py', [{ path: all }, { path: weights }])).toEqual([
    { tensors: await withCodes(tensors), metadata },
    {
      tensors: await withCodes(Object.fromEntries(model.namedVariables())),
      metadata: { 'haft.format': 'weights', 'haft.version': '1' },
    },
  ]);
});

test('Haft reads what the reference implementation writes', async () => {
  const path = join(scratch(), 'all.safetensors');
  const tensors = await encodeAll(everyKindOfTensor());
  expect(await askPython('training-files', 'safetensors_files.py', [{ path, tensors, metadata }])).toEqual([{}]);
  expect(await encodeAll(await readSafetensors(path))).toEqual(tensors);
  expect((await inspectSafetensors(path)).metadata).toEqual(metadata);
});
