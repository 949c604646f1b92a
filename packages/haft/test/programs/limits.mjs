// Goes to the edge of each limit, and past it. It is given the limits by name, and prints how each attempt ended.

import { truncateSync, writeFileSync } from 'node:fs';
import { getHeapStatistics } from 'node:v8';
import { crc32, deflateRawSync, gzipSync } from 'node:zlib';
import { toStableHlo } from '@haft/backend-mlir';
import * as haft from 'haft';

const { rawOp, tensor, zeros } = haft;
const int32 = { dtype: 'int32' };
const ones = (count) => new Array(count).fill(1);
const shareOfHeap = (percent) => Math.ceil((getHeapStatistics().heap_size_limit * percent) / 100);

function littleEndian(width, value) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes.subarray(0, width);
}

/** What lies between the parts and `size` is a hole, which takes no room on the disk. */
function file(name, parts, size) {
  writeFileSync(name, Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1'))));
  if (size !== undefined) truncateSync(name, size);
  return name;
}

function npy(descr, count, headerBytes = 118) {
  const header = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${count},)}`.padEnd(headerBytes - 1);
  return ['\x93NUMPY\x01\x00', littleEndian(2, headerBytes), `${header}\n`];
}

/** Its one member is said to unpack to `size` bytes, and is as short as that allows. */
function npz(size) {
  const packed = Buffer.concat([deflateRawSync('x')], Math.ceil(size / 1000));
  const fields = [20, 0, 8, 0, 0].map((each) => littleEndian(2, each));
  fields.push(...[0, packed.length, size].map((each) => littleEndian(4, each)), littleEndian(4, 5));
  const directory = ['PK\x01\x02\x14\x00', ...fields, Buffer.alloc(14), 'a.npy'];
  const end = ['PK\x05\x06\0\0\0\0\x01\0\x01\0', littleEndian(4, 51), littleEndian(4, 35 + packed.length), '\0\0'];
  return file('a.npz', ['PK\x03\x04', ...fields, 'a.npy', packed, ...directory, ...end]);
}

/** Nothing but a directory, of members without names. */
function crowdedNpz(members) {
  const directory = 'PK\x01\x02'.padEnd(46, '\0');
  const end = ['PK\x05\x06', Buffer.alloc(8), littleEndian(4, 46 * members), Buffer.alloc(6)];
  return file('many.npz', [Buffer.alloc(46 * members, directory, 'latin1'), ...end]);
}

function png(width, height) {
  const word = (value) => littleEndian(4, value).reverse();
  const chunk = (text) => [word(text.length - 4), text, word(crc32(Buffer.from(text, 'latin1')))];
  const header = `IHDR${word(width).toString('latin1')}${word(height).toString('latin1')}\x08\0\0\0\0`;
  return file('a.png', [
    '\x89PNG\r\n\x1a\n',
    ...chunk(header),
    ...chunk('IDATx\x01c`\0\0\0\x02\0\x01'),
    ...chunk('IEND'),
  ]);
}

function delimited(tag, bytes) {
  const length = bytes.length < 128 ? [bytes.length] : [(bytes.length % 128) + 128, bytes.length >> 7];
  return Buffer.from([tag, ...length, ...bytes]);
}

/** A graph, its node, and then attribute entries, values and functions in turn. */
function nestedMessages(depth) {
  const tags = Array.from({ length: depth - 1 }, (_, level) => [0x0a, 0x2a][level] ?? [0x52, 0x12, 0x12][level % 3]);
  const attr = tags.slice(1).reduceRight((inner, tag) => delimited(tag, inner), Buffer.alloc(0));
  return file('nested.pb', [delimited(tags[0], Buffer.concat([Buffer.from('\x12\x04NoOp'), attr]))]);
}

async function runGraph(text) {
  const x = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }';
  return (await haft.loadGraphDef(file('graph.pbtxt', [x, text]))).run({ x: tensor(1) }, ['y']);
}

/** Functions that each call the next `calls` times. */
function nestedCalls(depth, calls) {
  const functions = Array.from({ length: depth }, (_, level) => {
    const op = level + 1 < depth ? `f${level + 1}` : 'Neg';
    const nodes = ones(calls).map(
      (_, i) => `node_def { name: "n${i}" op: "${op}" input: "${i ? `n${i - 1}:y:0` : 'x'}" }`,
    );
    const ports = 'input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }';
    const result = `ret { key: "y" value: "n${calls - 1}:y:0" }`;
    return `function { signature { name: "f${level}" ${ports} } ${nodes.join(' ')} ${result} }`;
  });
  return runGraph(`node { name: "y" op: "f0" input: "x" } library { ${functions.join(' ')} }`);
}

function sizeOfConstant(bytes, values) {
  const value = `tensor { dtype: DT_FLOAT tensor_shape { dim { size: ${Math.floor(bytes / 4)} } } float_val: [${values}] }`;
  const constant = `node { name: "c" op: "Const" attr { key: "value" value { ${value} } } }`;
  return runGraph(`${constant} node { name: "y" op: "Rank" input: "c" }`);
}

function waitingRequests(count) {
  const batcher = new haft.Batcher((inputs) => inputs);
  return Promise.all(ones(count).map(() => batcher.run({ x: zeros([1]) })));
}

function nestedLists(depth) {
  return ones(depth).reduce((inner) => [inner], tensor(1));
}

/** A loop in which a size depends on the counter, so that each iteration has to be written out. */
function growingLoop(iterations) {
  const body = ([i, total]) => [i.add(1), total.add(haft.range(0, i).sum().cast('float32'))];
  const loop = (x) => haft.whileLoop(([i]) => i.less(iterations), body, [tensor(0, int32), x])[1];
  return toStableHlo(loop, [{ dtype: 'float32', shape: [] }]);
}

/** The constants share one buffer, so that this process can hold them. */
function exportConstants(bytes, save) {
  const piece = zeros([2 ** 24], { dtype: 'uint8' });
  const constants = ones(Math.ceil(bytes / piece.size)).map(() => piece.reshape([2, -1]));
  const fn = ({ x }) => ({ y: constants.reduce((sum, each) => sum.add(each), x) });
  return save('exported', fn, { x: { dtype: 'uint8', shape: [] } });
}

/** By the start of a row's name. These are cheap enough to try at the limit too. */
const BOTH_SIDES = {
  'Axes of a tensor': [(rank) => zeros(ones(rank)), (rank) => tensor(1, { shape: ones(rank - 1) }).expandDims()],
  'Entries of a `slice`': [(count) => tensor(1).slice(...new Array(count).fill(null))],
  'Nesting of a tree': [(depth) => haft.grad(() => tensor(1))(nestedLists(depth))],
  'Width or precision': [(width) => haft.strings.asString(1, { width })],
  'Nesting of messages': [(depth) => haft.loadGraphDef(nestedMessages(depth))],
  'Bytes of a `.npy` header': [(size) => haft.readNpy(file('a.npy', [...npy('|u1', 1, size), 'x']))],
  'Height or width': [(side) => haft.readImage(png(1, 1), { size: [1, side] })],
  'Nesting of calls': [(depth) => nestedCalls(depth, 1)],
  'Bytes of a constant that': [(bytes) => sizeOfConstant(bytes, [1])],
  'Slices of one': [async (count) => (await haft.openCheckpoint(`sliced-${count}`)).read('x')],
  'Iterations of a loop': [growingLoop],
  'Requests waiting': [waitingRequests],
  'Elements that a dataset': [(count) => haft.Dataset.from([1]).prefetch(count)],
};

const PAST_ONLY = {
  'Bytes of a tensor': [
    (bytes) => zeros([2, Math.ceil(bytes / 2)], { dtype: 'uint8' }),
    () => zeros([2 ** 16, 2 ** 15]),
    () => zeros([2 ** 16, 2 ** 15], { context: haft.createContext({ device: 'reference' }) }),
    () => zeros([2 ** 16, 2 ** 15], { context: haft.createContext({ mode: 'async' }) }).data(),
    () => haft.readNpy(file('a.npy', npy('|u1', 2 ** 33), 128 + 2 ** 33)),
  ],
  'Strings in a tensor': [(count) => haft.fill([count], 'a')],
  'Elements that `toArray`': [(count) => zeros([count], { dtype: 'uint8' }).toArray(), (n) => zeros([n, 0]).toArray()],
  'Values that a ragged': [
    (count) =>
      rawOp(
        'RaggedRange',
        [0, count, 1].map((each) => tensor(each, int32)),
      ),
  ],
  'Heap that the arrays': [
    (percent) => zeros([shareOfHeap(percent / 64), 1], { dtype: 'uint8' }).toArray(),
    (percent) => haft.readNpy(file('a.npy', npy('|S1', shareOfHeap(percent / 64)), 128 + shareOfHeap(percent / 64))),
    (percent) => haft.strings.asString(zeros([shareOfHeap(percent / 64)], int32)),
    () => haft.readCsv(file('a.csv', ['a,b,c,d,e,f,g,h\n', 'x,x,x,x,x,x,x,x\n'.repeat(100_000)])),
    () => tensor(new Array(2 ** 16).fill(ones(2 ** 16))),
  ],
  'Outputs of one op': [(count) => zeros([count, 0]).unstack(), (count) => zeros([0]).split(count)],
  'Elements of a list': [(count) => haft.list.stack(haft.list.reserve(count, { shape: [] }))],
  'Points of one FFT': [(points) => haft.jit((x) => haft.fft.fft(x.broadcastTo([points])).sum())(tensor([1]))],
  'Bytes of a graph,': [
    (bytes) => haft.loadGraphDef(file('large.pb', [], bytes)),
    // Within the limit, but more than this process may have.
    (bytes) => haft.loadGraphDef(file('large.pb', [], bytes - 1)),
    (bytes) => haft.readImage(file('large.png', [], bytes)),
    (bytes) => haft.readNpy(file('a.npy', npy('|S1024', bytes / 1024), 128 + bytes)),
  ],
  'Bytes of a graph as text': [(bytes) => haft.loadGraphDef(file('large.pbtxt', ['node {'.padEnd(1024)], bytes))],
  'Heap that the parts': [
    () => haft.openCheckpoint('many-entries'),
    () => haft.readNpz(crowdedNpz(2 ** 20)),
    () => haft.loadGraphDef(file('many.pb', ['\x0a\x00'.repeat(2 ** 22)])),
    () => haft.loadGraphDef(file('many.pbtxt', ['node{}'.repeat(2 ** 21)])),
    () => haft.readSafetensors(file('many', [littleEndian(8, 3 * 2 ** 22), '[],'.repeat(2 ** 22)])),
  ],
  'Bytes of a safetensors header': [
    (bytes) => haft.readSafetensors(file('a', [littleEndian(8, bytes), '{'], bytes + 8)),
  ],
  'Bytes that a `.npz`': [(bytes) => haft.readNpz(npz(bytes))],
  'Bytes that an IDX': [
    (bytes) => {
      const header = Buffer.from([0, 0, 8, 1, ...littleEndian(4, bytes).reverse()]);
      return haft.readIdx(
        file('a.gz', [gzipSync(header), ...new Array(2 ** 11).fill(gzipSync(Buffer.alloc(2 ** 20)))]),
      );
    },
  ],
  'Bytes of a CSV row': [(bytes) => haft.readCsv(file('a.csv', ['a\n"', Buffer.alloc(bytes + 1, 'x'), '"\n']))],
  'Pixels of an image': [(pixels) => haft.readImage(png(2 ** 14, Math.ceil(pixels / 2 ** 14)))],
  'Nodes that the signatures': [(nodes) => nestedCalls(Math.ceil(Math.log2(nodes)), 2)],
  'Bytes of the constants': [haft.saveSavedModel, haft.saveGraphDef].map(
    (save) => (bytes) => exportConstants(bytes, save),
  ),
  'Bytes that other constants': [(bytes) => sizeOfConstant(bytes + 11, [1, 2])],
};

async function outcomeOf(attempt, size) {
  try {
    await haft.scope(async () => void (await attempt(size)));
    return 'OK';
  } catch (error) {
    return `${error instanceof haft.StatusError ? error.code : error.name}: ${error.message}`;
  }
}

const outcomes = {};
for (const [name, limit] of Object.entries(JSON.parse(process.argv[2]))) {
  const find = (table) => Object.entries(table).find(([start]) => name.startsWith(start))?.[1] ?? [];
  const [at, past] = [[], []];
  for (const attempt of find(BOTH_SIDES)) at.push(await outcomeOf(attempt, limit));
  for (const attempt of [...find(BOTH_SIDES), ...find(PAST_ONLY)]) past.push(await outcomeOf(attempt, limit + 1));
  outcomes[name] = { at, past };
}
console.log(JSON.stringify(outcomes));
