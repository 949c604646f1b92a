import { compileProgram, formatProgram, optimize, referenceDevice } from '@haft/compiler/internal';
import type { DType } from '@haft/core';
import { describe, expect, test } from 'vitest';
import { type Body, build, execute, failureOf, host } from './support/run.js';

const MATRIX = { dtype: 'float32', shape: [40, 60] } as const;

/** The primitives that are left of a function of one matrix. */
function remaining(body: Body, dtype: DType = 'float32'): string[] {
  return optimize(build([{ ...MATRIX, dtype }], body)).nodes.map((node) => node.primitive);
}

describe('constant folding', () => {
  test('computes small values, and repeats a scalar rather than storing it', () => {
    const program = build([], (p) => [p.add(p.iota([3]), 1), p.sqrt(p.full([1000, 1000], 4, 'float32'))]);
    expect(formatProgram(optimize(program)).split('\n')).toEqual([
      '%0: int32[3] = constant(1, 2, 3)',
      '%1: float32[] = constant(2)',
      '%2: float32[1000, 1000] = view(%1, offset=0, strides=[0,0])',
      'return %0, %2',
    ]);
  });

  test('leaves large values to the device', () => {
    expect(remaining((p) => p.neg(p.iota([5000])))).toEqual(['iota', 'neg']);
  });

  test('drops a check that passes, and keeps one that fails for the run', () => {
    const checking =
      (limit: number): Body =>
      (p) => {
        p.check(p.greater(p.iota([4]), limit), 'Saw {}.', p.iota([4]));
        return [];
      };
    expect(remaining(checking(3))).toEqual([]);
    const failing = build([], checking(1));
    const executable = compileProgram(failing, referenceDevice);
    expect(failureOf(() => execute(failing, [], executable))).toMatchObject({ message: 'Saw 2.' });
  });
});

describe('arithmetic', () => {
  test('drops identities', () => {
    expect(remaining((p, x) => p.neg(p.neg(p.sub(p.add(p.div(p.mul(1, x), 1), -0), 0))))).toEqual([]);
  });

  test('keeps what NaN or a negative zero would reveal', () => {
    expect(remaining((p, x) => p.mul(x, 0))).toContain('mul');
    expect(remaining((p, x) => p.add(x, 0))).toContain('add');
  });

  test('turns squares and cubes into products', () => {
    expect(remaining((p, x) => [p.binary('pow', x, 2), p.binary('pow', x, 3)])).toEqual(['mul', 'mul']);
    const program = build([host([0])], (p, x) => p.binary('pow', x, 3));
    expect(execute(optimize(program), [host([-1.5])])[0].data).toEqual(Float32Array.of(-3.375));
  });

  test.each<[DType, DType, DType, number]>([
    ['float16', 'float32', 'float16', 0],
    ['int32', 'float64', 'int32', 0],
    ['uint8', 'int32', 'float32', 1],
    ['float32', 'float16', 'float32', 2],
    ['float16', 'bfloat16', 'float16', 2],
    ['int32', 'float32', 'int32', 2],
    ['int8', 'uint32', 'int64', 2],
    ['int32', 'float64', 'int8', 2],
  ])('%s to %s to %s takes %i casts', (from, through, to, casts) => {
    expect(remaining((p, x) => p.cast(p.cast(x, through), to), from)).toHaveLength(casts);
  });

  test('works on a broadcast scalar once', () => {
    const program = build([{ dtype: 'float32', shape: [] }], (p, x) => p.exp(p.broadcastTo(x, [100])));
    expect(optimize(program).nodes).toMatchObject([{ primitive: 'exp', shape: [] }, { primitive: 'view' }]);
  });
});

describe('views', () => {
  test('cancel when they undo each other', () => {
    expect(remaining((p, x) => p.transpose(p.transpose(x, [1, 0]), [1, 0]))).toEqual([]);
  });

  test('merge through a reshape that only splits axes', () => {
    const body: Body = (p, x) => p.reverse(p.reshape(p.transpose(x, [1, 0]), [6, 10, 40]), [1]);
    expect(remaining(body)).toEqual(['view']);
  });

  test('stay apart when no strides describe both', () => {
    const body: Body = (p, x) => p.reverse(p.reshape(p.transpose(x, [1, 0]), [40, 60]), [1]);
    expect(remaining(body)).toEqual(['view', 'view']);
  });

  test('become the flags of a matrix product', () => {
    const { nodes } = optimize(
      build([MATRIX], (p, x) => p.matmul(p.transpose(x, [1, 0]), p.transpose(x, [1, 0]), false, true)),
    );
    expect(nodes.map((node) => node.primitive)).toEqual(['reshape', 'matmul', 'reshape']);
    expect(nodes[1].params).toEqual({ transposeA: true, transposeB: false });
  });
});

test('common subexpressions and equal constants are shared, but not 0 with -0', () => {
  expect(remaining((p, x) => [p.max(x, 2), p.max(x, 2)])).toEqual(['constant', 'view', 'max']);
  expect(remaining((p) => [p.scalar(0, 'float32'), p.scalar(-0, 'float32')])).toHaveLength(2);
});

test('dead code goes, but not a check', () => {
  const left = remaining((p, x) => {
    p.exp(x);
    p.check(p.isNan(x), 'Not a number.');
    return x;
  });
  expect(left).toEqual(['notEqual', 'constant', 'view', 'check']);
});

describe('the gradient of a ReLU before a max pool', () => {
  const params = { window: [1, 2], strides: [1, 1], padBefore: [0, 0] };
  const inputs = [
    host([1, 3, 0, -2, -1, NaN], 'float32', [1, 1, 6, 1]),
    host([1, 2, 4, 8, 16], 'float32', [1, 1, 5, 1]),
  ];
  const program = build(inputs, (p, x, dy) => [
    p.emit('maxPool', params, [x], dy),
    p.select(p.greater(x, 0), p.emit('maxPoolGrad', params, [x, dy], x), 0),
  ]);

  test('is taken on the pooled values', () => {
    const { nodes, outputs } = optimize(program);
    expect(outputs[1].primitive).toBe('maxPoolGrad');
    expect(nodes.filter((node) => node.primitive === 'maxPool')).toHaveLength(1);
  });

  test('is unchanged where windows overlap, are not positive, or hold NaN', () => {
    const [, gradient] = execute(program, inputs, compileProgram(program, referenceDevice));
    expect(gradient.data).toEqual(Float32Array.of(0, 3, 0, 0, 0, 0));
  });
});
