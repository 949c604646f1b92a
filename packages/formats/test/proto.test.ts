import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromBinary } from '@bufbuild/protobuf';
import { decodeProto, encodeProto, type Proto, parseProto, toHostTensor, toMap } from '@haft/formats/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeLargeProto } from '../src/proto/codec.js';
import { descriptorOf } from '../src/proto/library.js';
import { MADE } from './support/checkpoints.js';
import { failure } from './support/files.js';

const constant = (text: string) => toHostTensor(parseProto('TensorProto', text, 'text'), 'the constant');
const vector = (dtype: string, size: number, values: string) =>
  constant(`dtype: ${dtype} tensor_shape { dim { size: ${size} } } ${values}`);

/** A message of the library's, without its name and its unknown fields. */
function plain(value) {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== 'object' || value instanceof Uint8Array) return value;
  const { $typeName: _name, $unknown: _unknown, ...fields } = value;
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, plain(field)]));
}

test('a graph reads the same from binary and from text', () => {
  const sorted = ({ node }: Proto<'GraphDef'>) => node.map((each) => ({ ...each, attr: toMap(each.attr) }));
  const binary = decodeProto('GraphDef', readFileSync(join(MADE, 'graph-cnn-binary/model.pb')), 'binary');
  const text = parseProto('GraphDef', readFileSync(join(MADE, 'graph-cnn-text/model.pbtxt')), 'text');
  expect(binary.node).toHaveLength(32);
  expect(sorted(plain(text))).toEqual(sorted(binary));
});

test.each(['keras-transformer', 'module-control-flow', 'tf1-saved-model'])(
  '%s decodes as the library has it',
  (name) => {
    const bytes = new Uint8Array(readFileSync(join(MADE, name, 'model/saved_model.pb')));
    expect(decodeProto('SavedModel', bytes, name)).toEqual(plain(fromBinary(descriptorOf('SavedModel'), bytes)));
  },
);

test('hints, and nothing else, can be left out', async () => {
  const bytes = new Uint8Array(readFileSync(join(MADE, 'keras-transformer/model/saved_model.pb')));
  function withoutHints(value) {
    if (Array.isArray(value)) return value.map(withoutHints);
    if (typeof value !== 'object' || value instanceof Uint8Array) return value;
    const keep = (name, field) => (name === 'attr' ? field.filter(({ key }) => !key?.startsWith('_')) : field);
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, withoutHints(keep(name, field))]));
  }
  const whole = plain(fromBinary(descriptorOf('SavedModel'), bytes));
  const lean = await decodeLargeProto('SavedModel', bytes, 'model', { skipsHints: true });
  expect(lean).toEqual(withoutHints(whole));
  expect(lean).not.toEqual(whole);
});

test('messages that follow one another merge as the library has it, over the whole range of each type', () => {
  const int64 = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
  const dim = fc.array(fc.record({ size: int64 }));
  const tensor = fc.record({
    tensorShape: fc.record({ dim }),
    floatVal: fc.array(fc.float()),
    doubleVal: fc.array(fc.double()),
    intVal: fc.array(fc.integer()),
    int64Val: fc.array(int64),
    uint32Val: fc.array(fc.integer({ min: 0, max: 2 ** 32 - 1 })),
    uint64Val: fc.array(fc.bigInt({ min: 0n, max: 2n ** 64n - 1n })),
    boolVal: fc.array(fc.boolean()),
    stringVal: fc.array(fc.uint8Array()),
  });
  const options = Object.entries({ tensor, i: int64, placeholder: fc.string({ unit: 'grapheme' }) });
  const value = fc.oneof(...options.map(([name, value]) => fc.record({ case: fc.constant(name), value })));
  const property = fc.property(fc.array(value, { maxLength: 3 }), (values) => {
    const bytes = Uint8Array.from(values.flatMap((value) => [...encodeProto('AttrValue', { value })]));
    expect(decodeProto('AttrValue', bytes, 'random')).toEqual(plain(fromBinary(descriptorOf('AttrValue'), bytes)));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['runs past the end', [0x0a, 5, 0x61]],
  // An attribute of two bytes, whose key claims three.
  ['runs past the end', [0x2a, 2, 0x0a, 3, 0x0a, 1, 0x61]],
  ['too long', Array(11).fill(0x80)],
  ['no valid number', [0, 0]],
  ['name before byte 1 has the wire type 0', [0x08, 1]],
  ['utf-8', [0x0a, 1, 0xff]],
])('a node is damaged: %s', (reason, bytes) => {
  expect(() => decodeProto('NodeDef', Uint8Array.from(bytes), 'bad.pb')).toThrow(failure('DATA_LOSS', reason));
});

test('unknown fields are skipped, and names are only names', () => {
  const text = 'novel { a: [1, 2] b < c: "}" > } name: "n" attr { key: "__proto__" value { i: -3 } }';
  const encoded = encodeProto('NodeDef', parseProto('NodeDef', text, 'text'));
  const { name, attr } = decodeProto('NodeDef', Uint8Array.of(0xa0, 0x06, 1, ...encoded), 'binary');
  expect([name, toMap(attr).get('__proto__')?.value]).toEqual(['n', { case: 'i', value: -3n }]);
});

test('nesting has a limit, in known fields and in unknown ones', () => {
  for (const opening of ['func { attr { value { ', 'a { b { c { ']) {
    const text = opening.repeat(50_000) + '}}}'.repeat(50_000);
    expect(() => parseProto('AttrValue', text, 'deep.pbtxt')).toThrow(failure('INVALID_ARGUMENT', 'limit of 100'));
  }
  let nested = {};
  for (let level = 0; level < 40; level++) nested = { value: { case: 'func', value: { attr: [{ value: nested }] } } };
  const deep = encodeProto('AttrValue', nested);
  expect(() => decodeProto('AttrValue', deep, 'deep.pb')).toThrow(failure('DATA_LOSS', 'limit of 100'));
  const groups = new Uint8Array(100_000).fill(0x7b);
  expect(() => decodeProto('AttrValue', groups, 'deep.pb')).toThrow(failure('DATA_LOSS', 'deep.pb'));
});

test.each([
  ['DT_FLOAT', 'float_val: [1, -inf]', Float32Array.of(1, -Infinity, -Infinity)],
  ['DT_FLOAT_REF', '', new Float32Array(3)],
  ['DT_HALF', 'half_val: 15360', Uint16Array.of(15360, 15360, 15360)],
  ['DT_INT64', 'int64_val: -9007199254740993', new BigInt64Array(3).fill(-9007199254740993n)],
  ['DT_BOOL', 'bool_val: [false, true]', Uint8Array.of(0, 1, 1)],
  ['DT_BOOL', 'tensor_content: "\\000\\002\\001"', Uint8Array.of(0, 1, 1)],
  ['DT_COMPLEX64', 'scomplex_val: [1, 2, 3, 4]', Float32Array.of(1, 2, 3, 4, 3, 4)],
  ['DT_STRING', 'string_val: ["", "\\377"]', [[], [255], [255]].map((each) => Uint8Array.from(each))],
  ['DT_STRING', 'tensor_content: "\\001\\000\\002abc"', [[97], [], [98, 99]].map((each) => Uint8Array.from(each))],
])('a constant of three %s with %s', (dtype, values, data) => {
  expect(vector(dtype, 3, values).data).toEqual(data);
});

test("a constant's size is checked before it is allocated", () => {
  expect(() => vector('DT_FLOAT', 2 ** 40, 'tensor_content: "abcd"')).toThrow(failure('INVALID_ARGUMENT', 'holds 4'));
  expect(() => vector('DT_FLOAT', 2 ** 40, 'float_val: 1')).toThrow(failure('INVALID_ARGUMENT', '2 GiB'));
  expect(() => vector('DT_FLOAT', -2, '')).toThrow(failure('INVALID_ARGUMENT', 'size -2'));
});
