import type { Node, Program } from '@haft/compiler';
import {
  type Kernel,
  optimize,
  type ProgramBuilder,
  type Region,
  type Schedule,
  schedule,
} from '@haft/compiler/internal';
import type { HostTensor, Shape } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import { describe, expect, test } from 'vitest';
import { interpret } from './support/interpret.js';
import { type Body, build, execute, host } from './support/run.js';

function sample(shape: Shape, seed: number): HostTensor {
  const values = Array.from({ length: elementCount(shape) }, (_, index) => ((index * 7 + seed * 3) % 11) / 8 - 0.5);
  return host(values, 'float32', shape);
}

/** Schedules a function, and checks the schedule's answers. Its first outputs replace the `updated` inputs. */
function scheduled(shapes: readonly Shape[], body: Body, updated: readonly number[] = []): Schedule {
  const inputs = shapes.map(sample);
  const program: Program = { ...build(inputs, body), donations: updated.map((input, output) => ({ input, output })) };
  const plan = schedule(optimize(program));
  expect(interpret(program, plan, structuredClone(inputs))).toEqual(execute(program, inputs));
  return plan;
}

function stepsOf(region: Region): string {
  return region.steps.map((step) => step.primitive).join(' ');
}

/** Such as `matmul + add max`, or `(mul add)` for a region. */
function summary(kernel: Kernel): string {
  if (kernel.kind === 'region') return `(${stepsOf(kernel.region)})`;
  return kernel.node.primitive + (kernel.epilogue === undefined ? '' : ` + ${stepsOf(kernel.epilogue)}`);
}

function regionsOf({ kernels }: Schedule): Region[] {
  return kernels.flatMap((kernel) => (kernel.kind === 'region' ? [kernel.region] : []));
}

function donorsOf({ buffers }: Schedule): (number | undefined)[] {
  return buffers.map((buffer) => buffer.donor);
}

function adam(p: ProgramBuilder, gradient: Node, [w, m, v]: readonly Node[], rate: Node): Node[] {
  const mean = p.add(p.mul(m, 0.9), p.mul(gradient, 0.1));
  const variance = p.add(p.mul(p.abs(v), 0.999), p.mul(p.mul(gradient, gradient), 0.001));
  return [p.sub(w, p.div(p.mul(mean, rate), p.add(p.sqrt(variance), 1e-7))), mean, variance];
}

describe('fusion', () => {
  test('makes GELU one pass with no scratch memory', () => {
    const plan = scheduled([[8, 8]], (p, x) => {
      const inner = p.mul(0.79788456, p.add(x, p.mul(0.044715, p.binary('pow', x, 3))));
      return p.mul(p.mul(0.5, x), p.add(1, p.unary('tanh', inner)));
    });
    expect(plan).toMatchObject({ kernels: [{ region: { shape: [64] } }], arenaByteLength: 0 });
    expect(
      regionsOf(plan)[0]
        .loads.map((load) => load.strides[0])
        .sort(),
    ).toEqual([0, 0, 0, 0, 1]);
  });

  test('reads views in place and passes through reshapes, in the fewest axes', () => {
    const plan = scheduled([[2, 3, 4], [4], [4, 6]], (p, x, bias, y) =>
      p.mul(p.reshape(p.add(x, bias), [6, 4]), p.transpose(y, [1, 0])),
    );
    expect(plan.kernels.map(summary)).toEqual(['(add mul)']);
    expect(regionsOf(plan)[0].shape).toEqual([6, 4]);
  });

  test('keeps apart broadcasts that no one shape describes', () => {
    const plan = scheduled([[2, 3], [3], [2]], (p, x, a, b) => p.mul(p.reshape(p.add(x, a), [3, 2]), b));
    expect(plan.kernels.map(summary)).toEqual(['(add)', '(mul)']);
  });

  test('computes a broadcast value once, at its own size', () => {
    const plan = scheduled([[5, 4], [4]], (p, x, scale) => p.mul(x, p.exp(scale)));
    expect(regionsOf(plan).map((region) => region.shape)).toEqual([[4], [5, 4]]);
  });

  test('does not fuse around a reduction', () => {
    const plan = scheduled([[3, 4]], (p, x) => {
      const weights = p.exp(p.sub(x, p.reduce('max', x, [1], true)));
      return p.div(weights, p.sum(weights, [1], true));
    });
    expect(plan.kernels.map(summary)).toEqual(['reduce', '(sub exp)', 'reduce', '(div)']);
  });

  test('caps the size of a region', () => {
    const shapes = Array.from({ length: 40 }, () => [4]);
    const wide = scheduled(shapes, (p, ...terms) => terms.reduce((sum, term) => p.add(sum, term)));
    const long = scheduled([[4]], (p, x) => Array.from({ length: 100 }).reduce<Node>((y) => p.unary('sin', y), x));
    expect(regionsOf(wide).map((region) => region.loads.length)).toEqual([10, 16, 16]);
    expect(regionsOf(long).map((region) => region.steps.length)).toEqual([36, 64]);
  });

  test('drops empty results, but not a reduction over nothing', () => {
    const program = build([sample([0, 3], 0)], (p, x) => [p.exp(x), p.sum(p.exp(x), [0])]);
    expect(schedule(program).kernels.map(summary)).toEqual(['reduce']);
  });

  test('moves complex numbers outside regions', () => {
    const plan = scheduled([[2, 3]], (p, x) => p.neg(p.transpose(p.complex(x, x), [1, 0])));
    expect(plan.kernels.map(summary)).toEqual(['concat', 'view', '(neg)', '(neg)', 'concat']);
  });
});

describe('epilogues', () => {
  test('a training step fuses bias, ReLU and its gradient, and updates each weight in one pass', () => {
    const first = [6, 5];
    const second = [5, 3];
    const shapes = [first, first, first, second, second, second, [4, 6], [5], [4, 3], []];
    const step: Body = (p, ...inputs) => {
      const [w1, , , w2, , , x, bias, labels, rate] = inputs;
      const hidden = p.max(p.add(p.matmul(x, w1), bias), 0);
      const error = p.sub(p.matmul(hidden, w2), labels);
      const [dw2, dHidden] = [p.matmul(hidden, error, true), p.matmul(error, w2, false, true)];
      const dw1 = p.matmul(x, p.select(p.greater(hidden, 0), dHidden, 0), true);
      const updates = [...adam(p, dw1, inputs.slice(0, 3), rate), ...adam(p, dw2, inputs.slice(3, 6), rate)];
      return [...updates, p.sum(p.mul(error, error), [0, 1])];
    };
    const plan = scheduled(shapes, step, [0, 1, 2, 3, 4, 5]);
    expect(plan.kernels.filter((kernel) => kernel.kind === 'primitive').map(summary)).toEqual([
      'matmul + add max',
      'matmul + sub',
      'matmul',
      'matmul + less select',
      'matmul',
      'reduce',
    ]);
    expect(regionsOf(plan).map((region) => region.stores.length)).toEqual([3, 3, 1]);
    expect(donorsOf(plan)).toEqual([0, 1, 2, 3, 4, 5, undefined]);
  });

  test('an activation stays in the epilogue when other elementwise work needs it too', () => {
    const plan = scheduled([[4, 4], [4]], (p, x, bias) => {
      const hidden = p.max(p.add(p.matmul(x, x), bias), 0);
      return [p.exp(hidden), hidden];
    });
    expect(plan.kernels.map(summary)).toEqual(['matmul + add max', '(exp)']);
  });

  test('where two branches meet, each product keeps its own scale and bias', () => {
    const plan = scheduled([[4, 4], [4, 4], [4]], (p, x, w, bias) => {
      const branch = (weights: Node): Node => p.add(p.mul(p.matmul(x, weights), bias), bias);
      return p.max(p.add(branch(w), branch(x)), 0);
    });
    expect(plan.kernels.map(summary)).toEqual(['matmul + mul add', 'matmul + mul add add max']);
  });

  test('a convolution takes a bias and a residual', () => {
    const params = { strides: [1, 1], dilations: [1, 1], padBefore: [1, 1], groups: 1 };
    const plan = scheduled([[2, 3, 3, 2], [3, 3, 2, 2], [2]], (p, x, filter, bias) =>
      p.add(p.add(p.emit('conv', params, [x, filter], x), bias), x),
    );
    expect(plan).toMatchObject({ kernels: [{ epilogue: { shape: [18, 2] } }], arenaByteLength: 0 });
  });

  test.each<[string, Body]>([
    ['is needed elsewhere', (p, x) => [p.exp(p.matmul(x, x)), p.matmul(x, x)]],
    ['is read out of order', (p, x) => p.exp(p.transpose(p.matmul(x, x), [1, 0]))],
    ['changes dtype', (p, x) => p.cast(p.matmul(x, x), 'int32')],
  ])('there is none if the product %s', (_, body) => {
    expect(scheduled([[3, 3]], body).kernels.map((kernel) => kernel.kind)).toEqual(['primitive', 'region']);
  });
});

describe('the memory plan', () => {
  const running = { combine: 'add', exclusive: false, reverse: false } as const;

  test('alternates between two blocks along a chain, and lets regions work in place', () => {
    const layer = (p: ProgramBuilder, x: Node): Node => p.unary('tanh', p.scan(x, 0, running));
    const plan = scheduled([[100]], (p, x) => Array.from({ length: 6 }).reduce<Node>((y) => layer(p, y), x));
    expect(plan.arenaByteLength).toBe(2 * 448);
    for (const { loads, stores } of regionsOf(plan).slice(0, -1)) expect(stores[0].slot).toEqual(loads[0].slot);
  });

  test('returns inputs and constants as they are, and a repeated output once', () => {
    const plan = scheduled([[4]], (p, x) => [p.reshape(x, [2, 2]), p.scalar(1, 'int8'), p.exp(x), p.exp(x)]);
    expect(plan.results.map(({ space, index }) => `${space} ${index}`)).toEqual([
      'input 0',
      'constant 0',
      'output 0',
      'output 0',
    ]);
  });
});

describe('donations', () => {
  test('an update waits for later readers of the old value, and for checks', () => {
    const body: Body = (p, w, x) => {
      const updated = p.add(w, 1);
      const total = p.sum(w, [0]);
      p.check(p.isNan(x), 'Not a number.');
      return [updated, total];
    };
    const plan = scheduled([[4], []], body, [0]);
    expect(plan.kernels.map(summary)).toEqual(['reduce', '(notEqual)', 'check', '(add)']);
    expect(donorsOf(plan)).toEqual([0, undefined]);
  });

  test('gradient descent updates in place rather than in an epilogue', () => {
    const plan = scheduled(
      [
        [3, 3],
        [3, 3],
      ],
      (p, w, x) => p.sub(w, p.matmul(x, w)),
      [0],
    );
    expect([plan.kernels.map(summary), donorsOf(plan)]).toEqual([['matmul', '(sub)'], [0]]);
  });

  test('a plain swap moves nothing, and a computed one copies only one side', () => {
    expect(scheduled([[4], [4]], (_, a, b) => [b, a], [0, 1]).kernels).toEqual([]);
    expect(donorsOf(scheduled([[4], [4]], (p, a, b) => [p.exp(b), p.neg(a)], [0, 1]))).toEqual([undefined, 1]);
  });

  test('one value that replaces two variables takes one of them', () => {
    expect(donorsOf(scheduled([[4], [4]], (p, a, b) => [p.add(a, b), p.add(a, b)], [0, 1]))).toEqual([0]);
  });

  test.each<[string, Body]>([
    ['is also returned', (p, w) => [p.exp(w), w]],
    ['is read out of order', (p, w) => p.add(w, p.transpose(w, [1, 0]))],
    ['is an operand of the product that replaces it', (p, w) => p.matmul(w, w)],
    ['is needed together with the new one', (p, w) => [p.exp(w), p.matmul(w, p.exp(w))]],
    [
      'would be lost if a check of the new one failed',
      (p, w) => {
        p.check(p.isNan(p.sum(p.exp(w), [0, 1])), 'Not a number.');
        return p.exp(w);
      },
    ],
  ])('the old value is kept if it %s', (_, body) => {
    expect(donorsOf(scheduled([[3, 3]], body, [0]))).not.toContain(0);
  });

  test('a scatter updates its base in place', () => {
    const body: Body = (p, table, rows) => p.scatter('add', table, p.vector([3, 1], 'int32'), rows);
    expect(
      donorsOf(
        scheduled(
          [
            [5, 2],
            [2, 2],
          ],
          body,
          [0],
        ),
      ),
    ).toEqual([0]);
  });
});
