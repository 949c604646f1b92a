import { GraphContext, GraphFunction, GraphOperation, GraphTensorHandle } from '@haft/backend-graph';
import { createTracingContext, MlirContext, MlirFunction, MlirOperation, MlirTensorHandle } from '@haft/backend-mlir';
import { isa, Tape, TapeContext, TracingContext } from '@haft/core';
import { executeOp } from '@haft/core/internal';
import { createGradientRegistry } from '@haft/ops';
import { createContext, Tensor, tensor } from 'haft';
import { describe, expect, test } from 'vitest';

const VECTOR = { dtype: 'float32', shape: [null] } as const;

function traceSquare(engine, name = 'square') {
  const tracer = createTracingContext(engine, name);
  const x = tracer.addParameter(VECTOR);
  const fn = tracer.finalize(executeOp(tracer, 'Mul', [x, x]));
  tracer.release();
  return fn;
}

test.each([
  ['graphdef', 'kGraph'],
  ['mlir', 'kMlir'],
] as const)('the engine %s gives everything the kind %s, which only its own classes accept', (engine, kind) => {
  const tracer = createTracingContext(engine, 'negate');
  const x = tracer.addParameter(VECTOR);
  const operation = tracer.createOperation();
  operation.reset('Neg');
  operation.addInput(x);
  const [y] = operation.execute();
  const fn = tracer.finalize([y]);
  expect([tracer, x, operation, y, fn].map((each) => each.kind)).toEqual(Array(5).fill(kind));
  expect(isa(tracer, TracingContext)).toBe(true);
  const asMlir = [
    isa(tracer, MlirContext),
    isa(y, MlirTensorHandle),
    isa(operation, MlirOperation),
    isa(fn, MlirFunction),
  ];
  const asGraph = [
    isa(tracer, GraphContext),
    isa(y, GraphTensorHandle),
    isa(operation, GraphOperation),
    isa(fn, GraphFunction),
  ];
  expect(asMlir).toEqual(Array(4).fill(kind === 'kMlir'));
  expect(asGraph).toEqual(Array(4).fill(kind === 'kGraph'));
  expect(y.debugString()).toBe('TensorHandle(shape=[?], dtype=DT_FLOAT, type=)');
});

test.each(['tfrt', 'toString', undefined])('there is no engine %s', (engine) => {
  expect(() => createTracingContext(engine, 'f')).toThrow(/must be 'graphdef' or 'mlir'/);
});

test('a kMlir trace refuses the handles of an eager context and of another trace', () => {
  const tracer = createTracingContext('mlir', 'f');
  const foreign = createTracingContext('graphdef', 'g').addParameter(VECTOR);
  for (const handle of [foreign, tensor([1]).handle]) {
    expect(() => executeOp(tracer, 'Neg', [handle])).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }));
  }
});

describe.each(['eager', 'async'] as const)('a kMlir function in a context of mode %s', (mode) => {
  test('runs by its name, at any size, until it is removed', async () => {
    const context = createContext({ mode });
    context.registerFunction(traceSquare('mlir'));
    const call = (values) => new Tensor(executeOp(context, 'square', [tensor(values, { context }).handle])[0]);
    expect(await call([2, 3]).toArray()).toEqual([4, 9]);
    expect(await call([1, 2, 4]).toArray()).toEqual([1, 4, 16]);
    context.removeFunction('square');
    expect(() => call([1])).toThrow(expect.objectContaining({ code: 'NOT_FOUND' }));
  });

  test('has a gradient', async () => {
    const context = createContext({ mode });
    const x = tensor([2, 3], { context });
    const tape = new Tape();
    tape.watch(x.handle);
    const taped = new TapeContext(context, tape, createGradientRegistry());
    const ys = executeOp(taped, 'StatefulPartitionedCall', [x.handle], { f: traceSquare('mlir') });
    const [dx] = tape.computeGradient(context, ys, [x.handle]);
    expect(await new Tensor(dx).toArray()).toEqual([4, 6]);
  });
});
