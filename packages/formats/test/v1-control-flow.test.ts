// Graphs that today's TensorFlow would not write. Those that it does are among the model fixtures.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { grad, loadGraphDef, memory, scope, tensor } from 'haft';
import { describe, expect, onTestFinished, test } from 'vitest';
import { settled } from '../../haft/test/support/settle.js';
import { failure, scratch } from './support/files.js';

const FLOAT = { T: 'type: DT_FLOAT' };

function node(name: string, op: string, inputs: string[] = [], attrs: Record<string, string> = FLOAT) {
  const fields = [
    ...inputs.map((input) => `input: "${input}"`),
    ...Object.entries(attrs).map(([key, value]) => `attr { key: "${key}" value { ${value} } }`),
  ];
  return `node { name: "${name}" op: "${op}" ${fields.join(' ')} }`;
}

function constant(name: string, type: string, value: string, inputs: string[] = []) {
  return node(name, 'Const', inputs, { dtype: `type: ${type}`, value: `tensor { dtype: ${type} ${value} }` });
}

function enter(name: string, input: string, { frame = 'loop', isConstant = false, T = FLOAT.T } = {}) {
  return node(name, 'Enter', [input], { T, frame_name: `s: "${frame}"`, is_constant: `b: ${isConstant}` });
}

const X = node('x', 'Placeholder', [], { dtype: 'type: DT_FLOAT' });
const P = node('p', 'Placeholder', [], { dtype: 'type: DT_BOOL' });

/** y = p ? -x : x * x */
const COND = [
  X,
  P,
  node('switch', 'Switch', ['x', 'p']),
  node('square', 'Square', ['switch']),
  node('neg', 'Neg', ['switch:1']),
  node('y', 'Merge', ['square', 'neg']),
];

/** Doubles x until it is at least 100. `changes` replace nodes by name. */
function loop(changes: Record<string, string> = {}) {
  return Object.values({
    x: X,
    enter: enter('enter', 'x'),
    merge: node('merge', 'Merge', ['enter', 'next']),
    limit: constant('limit', 'DT_FLOAT', 'float_val: 100', ['^merge']),
    less: node('less', 'Less', ['merge', 'limit']),
    test: node('test', 'LoopCond', ['less'], {}),
    switch: node('switch', 'Switch', ['merge', 'test']),
    twice: node('twice', 'Add', ['switch:1', 'switch:1']),
    next: node('next', 'NextIteration', ['twice']),
    y: node('y', 'Exit', ['switch']),
    ...changes,
  });
}

async function load(nodes: string[]) {
  const path = join(scratch(), 'graph.pbtxt');
  writeFileSync(path, nodes.join('\n'));
  const graph = await loadGraphDef(path);
  onTestFinished(() => graph.dispose());
  return graph;
}

function plain(value) {
  return value.shape.length === 0 ? value.item() : Array.from(value.dataSync());
}

/** Loads the nodes, and gives a function from plain values to plain values. */
async function runner(nodes: string[]) {
  const graph = await load(nodes);
  return (feeds, ...fetches: string[]) =>
    scope(() => {
      const tensors = Object.fromEntries(Object.entries(feeds).map(([name, value]) => [name, tensor(value)]));
      return Object.values(graph.runSync(tensors, fetches)).map(plain);
    });
}

describe('conditionals', () => {
  test("give a Merge's value and index", async () => {
    const run = await runner(COND);
    expect(run({ x: 3, p: false }, 'y', 'y:1')).toEqual([9, 0]);
    expect(run({ x: 3, p: true }, 'y:1', 'y:0')).toEqual([1, -3]);
  });

  test('give a tensor of the branch taken, and refuse one of the other', async () => {
    const run = await runner(COND);
    expect(run({ x: 3, p: true }, 'neg', 'switch:1', 'y')).toEqual([-3, 3, -3]);
    expect(() => run({ x: 3, p: false }, 'neg')).toThrow(failure('INVALID_ARGUMENT', "'neg:0' has no value"));
    expect(run({ x: 3, p: false }, '^neg', 'y')).toEqual([9]);
  });

  test('can be fed past', async () => {
    const run = await runner([...COND, node('z', 'Neg', ['y'])]);
    expect(run({ y: 5 }, 'z')).toEqual([-5]);
    expect(run({ 'switch:1': 5 }, 'neg')).toEqual([-5]);
  });

  test('need nothing from a branch that a constant rules out', async () => {
    const frozen = COND.with(1, constant('p', 'DT_BOOL', 'bool_val: false')).with(
      4,
      node('neg', 'Train', ['switch:1']),
    );
    const run = await runner(frozen);
    expect(run({ x: 3 }, 'y', 'y:1')).toEqual([9, 0]);
    expect(() => run({ x: 3 }, 'neg')).toThrow(failure('INVALID_ARGUMENT', "'neg' never gives output 0"));
    expect(() => run({ x: 3, p: true }, 'y')).toThrow(failure('UNIMPLEMENTED', 'Train'));
  });

  test('may follow each other in thousands on one predicate', async () => {
    const chain = Array.from({ length: 2000 }, (_, i) => [
      node(`s${i}`, 'Switch', [i === 0 ? 'x' : `m${i - 1}`, 'p']),
      node(`a${i}`, 'Add', [`s${i}:1`, 'x']),
      node(`m${i}`, 'Merge', [`s${i}`, `a${i}`]),
    ]);
    const run = await runner([X, P, ...chain.flat()]);
    expect(run({ x: 1, p: true }, 'm1999')).toEqual([2001]);
    expect(run({ x: 1, p: false }, 'm1999')).toEqual([1]);
  }, 60_000);

  test('nest only so deep', async () => {
    const nested = Array.from({ length: 70 }, (_, i) => [
      node(`p${i}`, 'LogicalNot', ['p'], {}),
      node(`s${i}`, 'Switch', [i === 0 ? 'x' : `s${i - 1}`, `p${i}`]),
    ]);
    const run = await runner([X, P, ...nested.flat()]);
    expect(() => run({ x: 1, p: true }, 's69')).toThrow(failure('INVALID_ARGUMENT', "'s64' is within over 64"));
  });
});

describe('loops', () => {
  test('run, leak nothing and have gradients', async () => {
    const run = await runner(loop());
    expect([run({ x: 3 }, 'y'), run({ x: 200 }, 'y')]).toEqual([[192], [200]]);
    const before = (await settled(memory)).tensors;
    run({ x: 1 }, 'y');
    expect(memory().tensors).toBe(before);
    const graph = await load(loop());
    expect(grad((x) => graph.runSync({ x }, ['y']).y)(tensor(3)).item()).toBe(64);
  });

  test.each([
    ["'twice' is inside a loop", {}, 'twice'],
    ["'twice' has inputs from different loops", { twice: node('twice', 'Add', ['switch:1', 'x']) }],
    ["'twice' depends on itself", { twice: node('twice', 'Add', ['switch:1', 'twice']) }],
    ["'twice' is in a loop's body, but reads 'switch:0'", { twice: node('twice', 'Neg', ['switch']) }],
    ["'enter' is not constant", { twice: node('twice', 'Add', ['switch:1', 'enter']) }],
    ['with 0 LoopCond nodes', { test: node('test', 'Identity', ['less']) }],
    ["'merge' should be a Merge of one Enter", { merge: node('merge', 'Merge', ['enter', 'next', 'next']) }],
    ["'y' should take the false output", { y: node('y', 'Exit', ['switch:1']) }],
    ["'y' is in no loop", { y: node('y', 'Exit', ['x']) }],
    ["'switch' needs 2 inputs", { switch: node('switch', 'Switch', ['merge']) }],
    ["no node named 'nowhere'", { next: node('next', 'NextIteration', ['nowhere']) }],
  ])('are refused when %s', async (message, changes, fetch = 'y') => {
    const run = await runner(loop(changes));
    expect(() => run({ x: 1 }, fetch)).toThrow(failure('INVALID_ARGUMENT', message));
  });

  test('nest only so deep', async () => {
    const enters = Array.from({ length: 70 }, (_, i) => enter(`e${i}`, i === 0 ? 'x' : `e${i - 1}`));
    const run = await runner([X, ...enters]);
    expect(() => run({ x: 1 }, 'e69')).toThrow(failure('INVALID_ARGUMENT', "'e64' is within over 64"));
  });
});

describe('tensor arrays', () => {
  const DTYPE = { dtype: 'type: DT_FLOAT' };
  const ints = [0, 1, 2].map((value) => constant(`i${value}`, 'DT_INT32', `int_val: ${value}`));
  const FLOW = constant('flow', 'DT_FLOAT', 'float_val: 0');

  test('of the oldest spelling unpack, grow and pack, and have gradients', async () => {
    const nodes = [
      ...[X, FLOW, ...ints],
      node('array', 'TensorArray', ['i2'], { ...DTYPE, dynamic_size: 'b: true' }),
      node('unpack', 'TensorArrayUnpack', ['array', 'x', 'flow']),
      node('read', 'TensorArrayRead', ['array', 'i1', 'unpack'], DTYPE),
      node('write', 'TensorArrayWrite', ['array', 'i2', 'read', 'unpack']),
      node('y', 'TensorArrayPack', ['array', 'write'], DTYPE),
      node('size', 'TensorArraySize', ['array', 'write'], {}),
      node('close', 'TensorArrayClose', ['array', '^y'], {}),
    ];
    expect((await runner(nodes))({ x: [4, 5] }, 'y', 'size', '^close')).toEqual([[4, 5, 5], 3]);
    const graph = await load(nodes);
    expect(plain(grad((x) => graph.runSync({ x }, ['y']).y.sum())(tensor([4, 5])))).toEqual([1, 2]);
  });

  test('keep writes that only control edges put before a read', async () => {
    const run = await runner([
      ...[X, FLOW, ...ints],
      node('array', 'TensorArrayV2', ['i2'], DTYPE),
      node('neg', 'Neg', ['x']),
      node('first', 'TensorArrayWriteV2', ['array', 'i0', 'x', 'flow']),
      node('second', 'TensorArrayWriteV2', ['array', 'i1', 'neg', 'flow']),
      node('again', 'TensorArrayWriteV2', ['array', 'i1', 'x', 'flow', '^second']),
      node('y', 'TensorArrayConcatV2', ['array', 'flow', '^first', '^second'], DTYPE),
    ]);
    expect(run({ x: [1, 2] }, 'y', 'y:1')).toEqual([
      [1, 2, -1, -2],
      [2n, 2n],
    ]);
    expect(() => run({ x: [1, 2] }, '^again')).toThrow(failure('INVALID_ARGUMENT', 'already been written'));
  });

  test('and stacks give back what was pushed, last first', async () => {
    const ELEMENT = { elem_type: 'type: DT_FLOAT' };
    const run = await runner([
      X,
      node('stack', 'Stack', [], ELEMENT),
      node('push', 'StackPush', ['stack', 'x']),
      node('neg', 'Neg', ['push']),
      node('pushAgain', 'StackPush', ['stack', 'neg']),
      ...['pushAgain', 'pop0', 'pop1'].map((after, i) => node(`pop${i}`, 'StackPop', ['stack', `^${after}`], ELEMENT)),
    ]);
    expect(run({ x: 7 }, 'pop0', 'pop1')).toEqual([-7, 7]);
    expect(() => run({ x: 7 }, 'pop2')).toThrow(failure('INVALID_ARGUMENT', 'the stack is empty'));
  });
});
