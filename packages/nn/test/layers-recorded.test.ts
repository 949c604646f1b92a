// With the same weights, every layer gives the output and the gradients that Keras or PyTorch gives.

import * as haft from 'haft';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cpu, reference } from '../../haft/test/support/contexts.js';
import { expectClose, expectNoLeak } from '../../haft/test/support/values.js';
import { exported, recorded, toTensors } from './recorded.js';

const cases = [...recorded('keras', 'layers'), ...recorded('torch', 'layers')].map((each) => ({
  ...each,
  title: `${each.layer} ${JSON.stringify(each.args)}`,
}));

/** Every size is free but that of the features. */
function withFreeSizes(f, { x, dy }) {
  const spec = ({ dtype, shape }) => ({
    dtype,
    shape: shape.map((size, axis) => (dtype === 'float32' && axis === shape.length - 1 ? size : null)),
  });
  return haft.jit(f, { signature: [spec(x), spec(dy)] });
}

describe.each([
  { name: 'eagerly on the reference device', context: reference, wrap: (f) => f },
  { name: 'under jit', context: cpu, wrap: (f) => haft.jit(f) },
  { name: 'with free sizes', context: cpu, wrap: withFreeSizes },
])('$name', ({ context, wrap }) => {
  beforeAll(() => haft.setDefaultContext(context));
  afterAll(() => haft.setDefaultContext(cpu));

  test.each(cases)('$title', (each) => {
    expectNoLeak(() => {
      using layer = new (exported(each.layer))(...each.args).train(each.training);
      const variables = layer.namedVariables();
      expect([...variables.keys()].sort()).toEqual(Object.keys(each.weights).sort());
      // Keras keeps the heads of attention in an axis of their own.
      const fit = (value, { shape }) => (each.layer === 'MultiHeadAttention' ? value.reshape(shape) : value);
      for (const [name, weights] of variables) weights.assign(fit(toTensors(each.weights[name]), weights));
      const call = each.call ? [toTensors(each.call)] : [];
      const trained = Object.keys(each.grads);

      const run = wrap((x, dy) => {
        const tape = new haft.GradientTape();
        const inputs = each.dx ? [x] : [];
        tape.watch(...inputs);
        const y = tape.record(() => layer.forward(x, ...call));
        return [y, ...tape.gradient(y, [...inputs, ...trained.map((name) => variables.get(name))], [dy])];
      }, each);
      const actual = run(toTensors(each.x), toTensors(each.dy));
      run.dispose?.();

      const expected = [each.y, ...(each.dx ? [each.dx] : []), ...Object.values(each.grads)];
      expect(actual[0].shape).toEqual(each.y.shape);
      for (const [index, { values }] of expected.entries()) expectClose(actual[index], values);
      for (const [name, { values }] of Object.entries(each.after)) expectClose(variables.get(name), values);
    });
  });
});
