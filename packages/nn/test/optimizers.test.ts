import { Adam, AdamW, Dense, Dropout, jit, ones, SGD, schedules, tensor, variable } from 'haft';
import { describe, expect, test } from 'vitest';
import { cpu, observedContext, reference } from '../../haft/test/support/contexts.js';
import { expectClose, expectNoLeak, failure, values } from '../../haft/test/support/values.js';
import { exported, recorded, toTensors } from './recorded.js';

describe.each([
  { name: 'eagerly on the reference device', context: reference, wrap: (f) => f },
  { name: 'under jit', context: cpu, wrap: jit },
])('$name', ({ context, wrap }) => {
  const cases = recorded('keras', 'optimizers').map((each) => [
    `${each.optimizer} ${JSON.stringify(each.schedule ?? each.options)}`,
    each,
  ]);

  test.each(cases)("%s takes Keras's ten steps", (_, each) => {
    const { schedule } = each;
    const scheduled = schedule && { learningRate: schedules[schedule.name](schedule.options) };
    const optimizer = new (exported(each.optimizer))({ ...each.options, ...scheduled });
    const x = toTensors(each.x, context);
    const [w, b] = [each.w, each.b].map((start) => variable(toTensors(start, context)));
    const step = wrap(() => optimizer.minimize(() => x.matmul(w).add(b).pow(4).sum().div(4)));
    const path = Array.from({ length: 10 }, () => step() && [...values(w), ...values(b)]);
    expectClose(path.flat(), each.path.values);
    expect(optimizer.steps).toBe(10);
    expectNoLeak(step);
  });

  test('Adam follows its formula and a changing rate in float64', () => {
    const [w, adam] = [variable(tensor(1.5, { dtype: 'float64', context })), new Adam({ learningRate: 0.1 })];
    const step = wrap(() => adam.minimize(() => w.square()));
    let [x, m, v] = [1.5, 0, 0];
    for (let t = 1; t <= 10; t++) {
      expectClose(step(), x * x, 1e-12);
      m = 0.9 * m + 0.1 * 2 * x;
      v = 0.999 * v + 0.001 * 4 * x * x;
      x -= (((adam.learningRate * Math.sqrt(1 - 0.999 ** t)) / (1 - 0.9 ** t)) * m) / (Math.sqrt(v) + 1e-7);
      adam.learningRate *= 0.9;
    }
  });

  test('weight decay spares what `decays` leaves out, and clipping leaves a zero gradient alone', () => {
    const [matrix, vector] = [[[2]], [2]].map((start) => variable(tensor(start, { context })));
    const adam = new AdamW({ learningRate: 0.5, weightDecay: 0.5, decays: (w) => w.rank > 1, clipGlobalNorm: 1 });
    wrap(() => adam.minimize(() => matrix.add(vector).mul(0).sum()))();
    expect([matrix.item(), vector.item()]).toEqual([1.5, 2]);
  });
});

let compiled = 0;
const observed = observedContext({ onCompile: () => compiled++ });

test.each([
  ['a rate that is set', 0.1, (sgd) => (sgd.learningRate /= 2)],
  ['a schedule', schedules.cosine({ from: 0.1, steps: 5 }), () => {}],
])('neither %s nor a new dropout mask compiles a step again', (_, learningRate, change) => {
  const context = observed;
  const [w, dropout, sgd] = [variable(ones([64], { context })), new Dropout(0.5), new SGD({ learningRate })];
  const step = jit(() => sgd.minimize(() => dropout.forward(w).sum()));
  const moves = [];
  const counts = [0, 1, 2, 3].map(() => {
    const [before, rate] = [values(w), sgd.learningRate];
    const count = compiled;
    step();
    const added = compiled - count;
    const move = values(w).map((value, i) => before[i] - value);
    expectClose([Math.max(...move)], 2 * rate);
    moves.push(move.map(Math.sign).join());
    change(sgd);
    return added;
  });
  expect(counts.slice(1)).toEqual([0, 0, 0]);
  expect(step.traceCount).toBe(1);
  expect(new Set(moves).size).toBe(4);
});

test('the state is named after the model', () => {
  expect([...new Adam().namedVariables(new Dense(1, 1)).keys()]).toEqual([
    'steps',
    'learningRate',
    'm/kernel',
    'v/kernel',
    'm/bias',
    'v/bias',
  ]);
});

test('mistakes are named', () => {
  const w = variable(1);
  const scheduled = new SGD({ learningRate: schedules.linear({ from: 1, steps: 2 }) });
  expect(failure(() => new Adam({ beta1: 1 })).message).toMatch(/beta1/);
  expect(failure(() => new Adam({ lr: 1 })).message).toMatch(/no option 'lr'.*learningRate/);
  expect(failure(() => new Adam(0.1)).message).toMatch(/options such as \{ learningRate \}, not 0.1/);
  expect(failure(() => new SGD({ clipGlobalNorm: 0 })).message).toMatch(/clipGlobalNorm must be a positive/);
  expect(failure(() => new Adam().minimize(() => tensor(1))).message).toMatch(/no trainable variable/);
  expect(failure(() => new SGD({ learningRate: () => 0.1 }).minimize(() => w.square())).message).toMatch(
    /scalar tensor/,
  );
  expect(failure(() => (scheduled.learningRate = 1), 'FAILED_PRECONDITION').message).toMatch(/follows a schedule/);
  expect(failure(() => schedules.cosine({ from: 1, steps: 5, warmup: 5 })).message).toMatch(/leaves none/);
  expect(w.item()).toBe(1);
});
