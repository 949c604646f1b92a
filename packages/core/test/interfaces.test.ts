import { EagerContext, EagerTensorHandle } from '@haft/backend-eager';
import { GraphContext, GraphFunction, GraphTensorHandle } from '@haft/backend-graph';
import { referenceDevice } from '@haft/compiler/internal';
import {
  cast,
  dynCast,
  GradientRegistry,
  ImmediateExecutionContext,
  ImmediateExecutionOperation,
  ImmediateExecutionTensorHandle,
  isa,
  Tape,
  TapeContext,
  TracingContext,
  TracingOperation,
  TracingTensorHandle,
} from '@haft/core';
import { CONTEXT_KINDS, encodeNumbers, executeOp, HANDLE_KINDS, numbersOf } from '@haft/core/internal';
import { createGradientRegistry } from '@haft/ops';
import { describe, expect, test } from 'vitest';

const eager = new EagerContext(referenceDevice);
const registry = createGradientRegistry();
const floats = (values, shape = [values.length]) => eager.createHandle(encodeNumbers(values, 'float32', shape));
const read = (handle) => numbersOf(handle.resolve());
const code = (action) => {
  try {
    action();
    return 'OK';
  } catch (error) {
    return error.code;
  }
};

/** x² + x, written only against the abstract interfaces. */
function polynomial(context, x) {
  const operation = context.createOperation();
  operation.reset('Square');
  operation.addInput(x);
  const [square] = operation.execute();
  operation.reset('AddN');
  operation.addInputList([square, x]);
  const outputs = operation.execute();
  operation.release();
  square.unref();
  return outputs;
}

function traced(name, body) {
  const graph = new GraphContext(name);
  return graph.finalize(body(graph, graph.addParameter({ dtype: 'float32', shape: [null] })));
}

describe('one function under every kind of context', () => {
  const runTraced = (body, x) => executeOp(eager, 'StatefulPartitionedCall', [x], { f: traced('f', body) });
  const taped = (context, x) => {
    const tape = new Tape();
    tape.watch(x);
    const outputs = polynomial(new TapeContext(context, tape, registry), x);
    return [...outputs, ...tape.computeGradient(context, outputs, [x])];
  };

  test.each([
    ['kEager', (x) => polynomial(eager, x), [[6, 12]]],
    ['kGraph', (x) => runTraced(polynomial, x), [[6, 12]]],
    [
      'kTape over kEager',
      (x) => taped(eager, x),
      [
        [6, 12],
        [5, 7],
      ],
    ],
    [
      'kTape over kGraph',
      (x) => runTraced(taped, x),
      [
        [6, 12],
        [5, 7],
      ],
    ],
  ])('%s', (_, run, expected) => {
    expect(run(floats([2, 3])).map(read)).toEqual(expected);
  });
});

describe('kinds', () => {
  test("are in the order of TensorFlow's numbers", () => {
    expect(HANDLE_KINDS).toEqual(['kGraph', 'kMlir', 'kEager', 'kTfrt', 'kCustomDevice']);
    expect(CONTEXT_KINDS).toEqual(['kGraph', 'kMlir', 'kEager', 'kTfrt', 'kTape', 'kOpHandler']);
  });

  test.each([
    [TracingTensorHandle, HANDLE_KINDS, ['kGraph', 'kMlir']],
    [ImmediateExecutionTensorHandle, HANDLE_KINDS, ['kEager', 'kTfrt']],
    [EagerTensorHandle, HANDLE_KINDS, ['kEager']],
    [GraphTensorHandle, HANDLE_KINDS, ['kGraph']],
    [TracingOperation, CONTEXT_KINDS, ['kGraph', 'kMlir']],
    [ImmediateExecutionOperation, CONTEXT_KINDS, ['kEager', 'kTfrt']],
    [TracingContext, CONTEXT_KINDS, ['kGraph', 'kMlir']],
    [ImmediateExecutionContext, CONTEXT_KINDS, ['kEager', 'kTfrt']],
    [TapeContext, CONTEXT_KINDS, ['kTape']],
    [GraphFunction, ['kGraph', 'kMlir'], ['kGraph']],
  ])('class %# accepts only its own', (type, kinds, accepted) => {
    expect(kinds.filter((kind) => isa({ kind }, type))).toEqual(accepted);
  });

  test('cast throws where dynCast gives undefined', () => {
    const handle = floats([1]);
    expect(cast(handle, EagerTensorHandle)).toBe(handle);
    expect(dynCast(handle, TracingTensorHandle)).toBeUndefined();
    expect(() => cast(handle, TracingTensorHandle)).toThrow(/kEager to TracingTensorHandle/);
  });
});

describe('handles', () => {
  test('an immediate one answers every accessor', () => {
    const handle = floats([0, 1, 2]);
    const device = '/job:localhost/replica:0/task:0/device:REFERENCE:0';
    expect(handle).toMatchObject({
      dtype: 'float32',
      shape: [3],
      numDims: 1,
      numElements: 3,
      onDeviceShape: [3],
      status: { code: 'OK' },
      deviceName: device,
      backingDeviceName: device,
      deviceType: 'REFERENCE',
      deviceId: 0,
      fullType: { typeId: 'TFT_UNSET', args: [] },
    });
    expect([handle.dim(0), code(() => handle.dim(1))]).toEqual([3, 'INVALID_ARGUMENT']);
    expect(handle.debugString()).toBe(`TensorHandle([0 1 2], shape=[3], dtype=DT_FLOAT, device="${device}")`);
  });

  test('a long summary is cut in the debug string only', () => {
    const handle = floats(new Array(36).fill(1.25), [6, 6]);
    expect(handle.debugString()).toContain(`(${handle.summarizeValue().slice(0, 100)} [...], shape=[6,6]`);
  });

  test('a traced one shows its partial shape', () => {
    const graph = new GraphContext('f');
    const strings = [[null, 2], [], null].map((shape) => graph.addParameter({ dtype: 'float32', shape }).debugString());
    expect(strings).toEqual(
      ['[?,2]', '[]', '<unknown>'].map((shape) => `TensorHandle(shape=${shape}, dtype=DT_FLOAT, type=)`),
    );
  });

  test('an op holds its inputs, and the last reference frees the bytes', () => {
    const x = floats([1, 2]);
    expect(x.copy()).toBe(x);
    x.unref();
    const operation = eager.createOperation();
    operation.reset('Neg');
    operation.addInput(x);
    x.unref();
    expect(read(operation.execute()[0])).toEqual([-1, -2]);
    expect(x.refCount).toBe(0);
    expect([code(() => x.resolve()), code(() => x.ref()), code(() => x.unref())]).toEqual(
      new Array(3).fill('FAILED_PRECONDITION'),
    );
  });
});

describe('eager operations', () => {
  const create = (name, ...inputs) => {
    const operation = eager.createOperation();
    operation.reset(name);
    for (const input of inputs) operation.addInput(input);
    return operation;
  };

  test('every setter stores its value, and the last one wins', () => {
    const operation = create('Neg');
    const [tensor, fn] = [encodeNumbers([1], 'int32', []), traced('g', polynomial)];
    const given = {
      String: 'a',
      Int: 1,
      Float: 0.5,
      Bool: true,
      Type: 'int8',
      Shape: [null, 2],
      Tensor: tensor,
      Function: fn,
      StringList: ['a'],
      IntList: [1],
      FloatList: [0.5],
      BoolList: [false],
      TypeList: ['bool'],
      ShapeList: [null, [1]],
      FunctionList: [fn],
    };
    operation.setAttrInt('Int', 7);
    for (const [kind, value] of Object.entries(given)) operation[`setAttr${kind}`](kind, value);
    operation.setAttrFunctionName('name', 'g');
    operation.setAttrFunction('other', create('Abs'));
    expect(operation.attrs).toEqual({ ...given, name: { name: 'g', attrs: {} }, other: { name: 'Abs', attrs: {} } });
    expect(code(() => operation.setAttrShape('s', new Array(255).fill(1)))).toBe('INVALID_ARGUMENT');
  });

  test('attributes outlast a run, so the op can be fed again', () => {
    const operation = create('LeakyRelu', floats([-4]));
    operation.setAttrFloat('alpha', 0.5);
    operation.setAttrInt('undeclared', 1);
    expect(read(operation.execute()[0])).toEqual([-2]);
    operation.addInput(floats([-8]));
    expect(read(operation.execute()[0])).toEqual([-4]);
  });

  test('a device name is parsed at once, looked up at the run, and then reads as the one chosen', () => {
    const operation = create('Neg', floats([1]));
    expect(code(() => operation.setDeviceName('CPU:0'))).toBe('INVALID_ARGUMENT');
    operation.setDeviceName('/gpu:3');
    expect([operation.deviceName, code(() => operation.execute())]).toEqual(['/device:GPU:3', 'INVALID_ARGUMENT']);
    operation.setDeviceName('/device:REFERENCE:0');
    operation.execute();
    expect(operation.deviceName).toBe(eager.deviceName);
  });

  test("failures have TensorFlow's codes", () => {
    expect(code(() => create('NoSuchOp'))).toBe('NOT_FOUND');
    expect(code(() => create('Cast', floats([1])).execute())).toBe('NOT_FOUND');
    expect(code(() => create('Neg').execute())).toBe('INVALID_ARGUMENT');
    expect(code(() => create('Neg').addInputList([floats([1])]))).toBe('INVALID_ARGUMENT');
  });
});

describe('tracing', () => {
  test('names are hints, given once and after the type', () => {
    const graph = new GraphContext('f');
    const x = graph.addParameter({ dtype: 'float32', shape: [] });
    const operation = graph.createOperation();
    expect(code(() => operation.setOpName('n'))).toBe('FAILED_PRECONDITION');
    for (let i = 0; i < 2; i++) {
      operation.reset('Neg');
      operation.setOpName('n');
      operation.addInput(x);
      operation.execute();
    }
    expect(graph.nodes.map((node) => node.name)).toEqual(['n', 'n/_1']);
    expect([code(() => operation.setOpName('m')), code(() => operation.execute())]).toEqual([
      'FAILED_PRECONDITION',
      'INVALID_ARGUMENT',
    ]);
  });

  test("failures have TensorFlow's codes", () => {
    const graph = new GraphContext('f');
    expect(code(() => executeOp(graph, 'NoSuchOp', []))).toBe('INVALID_ARGUMENT');
    expect(code(() => executeOp(graph, 'Neg', [floats([1])]))).toBe('INVALID_ARGUMENT');
    expect(code(() => graph.addParameter({ dtype: 'float32', shape: [-2] }))).toBe('INVALID_ARGUMENT');
    expect(code(() => graph.finalize([floats([1])]))).toBe('UNIMPLEMENTED');
    expect(code(() => graph.registerFunction(traced('g', polynomial)))).toBe('UNIMPLEMENTED');
  });
});

describe('registered functions', () => {
  test('are ops: nested in other functions, and differentiable', () => {
    const context = new EagerContext(referenceDevice);
    context.registerFunction(traced('inner', polynomial));
    const graph = new GraphContext('outer', { functions: context });
    const parameter = graph.addParameter({ dtype: 'float32', shape: [null] });
    context.registerFunction(graph.finalize(executeOp(graph, 'inner', executeOp(graph, 'inner', [parameter]))));
    const [x, tape] = [floats([1]), new Tape()];
    tape.watch(x);
    const outputs = executeOp(new TapeContext(context, tape, registry), 'outer', [x]);
    expect([...outputs, ...tape.computeGradient(context, outputs, [x])].map(read)).toEqual([[6], [15]]);
    expect(code(() => executeOp(context, 'outer', [x, x]))).toBe('INVALID_ARGUMENT');
  });

  test('are counted, and a name has one body', () => {
    const context = new EagerContext(referenceDevice);
    context.registerFunction(traced('f', polynomial));
    context.registerFunction(traced('f', polynomial));
    expect(code(() => context.registerFunction(traced('f', (_, x) => [x])))).toBe('INVALID_ARGUMENT');
    context.removeFunction('f');
    expect(read(executeOp(context, 'f', [floats([2])])[0])).toEqual([6]);
    context.removeFunction('f');
    expect([code(() => executeOp(context, 'f', [])), code(() => context.removeFunction('f'))]).toEqual([
      'NOT_FOUND',
      'INVALID_ARGUMENT',
    ]);
  });
});

describe('the tape', () => {
  function record(tape, rules, name, inputs) {
    return executeOp(new TapeContext(eager, tape, rules), name, inputs)[0];
  }

  test('hands a gradient the forward operation', () => {
    const [x, tape, rules, seen] = [floats([-1]), new Tape(), new GradientRegistry(), []];
    const gradient = { compute: (_, [dy]) => [dy.ref()], release() {} };
    rules.register('LeakyRelu', { skipInputIndices: [0], create: (forward) => seen.push(forward) && gradient });
    tape.watch(x);
    const outputs = executeOp(new TapeContext(eager, tape, rules), 'LeakyRelu', [x], { alpha: 0.5 });
    expect(seen).toEqual([{ opName: 'LeakyRelu', inputs: [x], outputs, attrs: { alpha: 0.5 }, skipInputIndices: [0] }]);
    expect(code(() => rules.register('LeakyRelu', null))).toBe('ALREADY_EXISTS');
  });

  test('a missing gradient fails only when it is asked for, and names the op', () => {
    const [x, tape] = [floats([1]), new Tape()];
    tape.watch(x);
    const y = record(tape, new GradientRegistry(), 'Exp', [x]);
    expect(() => tape.computeGradient(eager, [y], [x])).toThrow(/Exp: this op has no gradient/);
  });

  test('a target that is a source gets its seed, and an unconnected source null', () => {
    const [x, other, tape] = [floats([1]), floats([1]), new Tape()];
    tape.watch(x);
    tape.watch(other);
    const [own, none] = tape.computeGradient(eager, [x], [x, other], [floats([7])]);
    expect([read(own), none]).toEqual([[7], null]);
  });

  test('only a persistent tape answers twice', () => {
    const answers = [false, true].map((isPersistent) => {
      const [x, tape] = [floats([3]), new Tape(isPersistent)];
      tape.watch(x);
      const y = record(tape, registry, 'Square', [x]);
      tape.computeGradient(eager, [y], [x]);
      return code(() => tape.computeGradient(eager, [y], [x]));
    });
    expect(answers).toEqual(['FAILED_PRECONDITION', 'OK']);
  });

  test('deleteTrace lets go of what nothing uses any longer', () => {
    const [x, tape] = [floats([3]), new Tape()];
    tape.watch(x);
    const middle = record(tape, registry, 'Neg', [x]);
    const last = record(tape, registry, 'Neg', [middle]);
    tape.deleteTrace(middle);
    expect(middle.refCount).toBe(2);
    tape.deleteTrace(last);
    tape.deleteTrace(x);
    expect([middle.refCount, last.refCount, tape.tracks(x)]).toEqual([1, 1, true]);
  });
});
