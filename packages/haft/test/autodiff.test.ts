import { customGradient, GradientTape, grad, jit, stopGradient, tensor, valueAndGrad, variable, vjp } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { expectClose, expectNoLeak, failure, values } from './support/values.js';

describe.each(contextsUnderTest)('gradients on $name', ({ context }) => {
  const make = (data, dtype?) => tensor(data, { context, dtype });

  test('of a tree, with zeros for what is unused, and other arguments left alone', () => {
    const f = ({ w, rest: [b] }, x) => w.mul(x).add(b).sum();
    const { value, grad: gradient } = valueAndGrad(f)({ w: make([1, 2]), rest: [make(1), make([5])] }, make([3, 4]));
    expect([value.item(), values(gradient.w), gradient.rest.map(values)]).toEqual([13, [3, 4], [[2], [0]]]);
  });

  test('a tensor that is both argument and closure counts as the argument only', () => {
    const x = make(3);
    expect(grad((a) => a.mul(x))(x).item()).toBe(3);
  });

  test('nested gradients do not confuse their variables', () => {
    // d/dx (x * d/dy (x + y)) is 1.
    expect(grad((x) => x.mul(grad((y) => x.add(y))(make(1))))(make(1)).item()).toBe(1);
  });

  test('every derivative of a polynomial at zero is a number', () => {
    let f = (x) => x.pow(2);
    const derivatives = [1, 2, 3, 4].map(() => {
      f = grad(f);
      return f(make(0)).item();
    });
    expect(derivatives).toEqual([0, 2, 0, 0]);
  });

  test('stopGradient passes the value only', () => {
    expect(grad((x) => x.mul(stopGradient(x)))(make(3)).item()).toBe(3);
  });

  test('a pullback can be called again, takes null, and gives null where nothing flows', () => {
    const x = make([1, 2]);
    const { pullback } = vjp((a, b, n) => [a.mul(b), b.neg(), n], [x, x, make(1, 'int32')]);
    const show = (gradients) => gradients.map((each) => each && values(each));
    expect(show(pullback([make([1, 10]), null, null]))).toEqual([[1, 20], [1, 20], null]);
    expect(show(pullback([null, make([1, 1]), null]))).toEqual([null, [-1, -1], null]);
    expect(failure(() => pullback([make([1]), null, null])).message).toMatch(
      /float32\[2\], but its gradient is float32\[1\]/,
    );
  });

  test('tapes nest, and a persistent one answers again', () => {
    const x = make(3);
    using outer = new GradientTape({ persistent: true });
    using inner = new GradientTape();
    outer.watch(x);
    inner.watch(x);
    const y = outer.record(() => inner.record(() => x.pow(3)));
    const [slope] = outer.record(() => inner.gradient(y, [x]));
    expect([slope.item(), outer.gradient(slope, [x])[0].item(), outer.gradient(y, [x])[0].item()]).toEqual([
      27, 18, 27,
    ]);
    failure(() => inner.gradient(y, [x]), 'FAILED_PRECONDITION');
  });

  test('a variable is differentiated at the value that was read', () => {
    const w = variable(make(2));
    const tape = new GradientTape();
    const y = tape.record(() => w.square());
    w.assign(100);
    expect(tape.gradient(y, [w])[0].item()).toBe(4);
  });

  test("a gather's gradient costs its table, not the table times the indices", () => {
    // As a one-hot matrix, this would take 160 GB.
    const rows = 200_000;
    const indices = make(Int32Array.from({ length: rows }, (_, i) => i % 2));
    const gradient = grad((table) => table.gather(indices))(make(new Float32Array(rows)));
    expect(values(gradient.slice([0, 3]))).toEqual([rows / 2, rows / 2, 0]);
  });

  test('a custom gradient mends an overflow, and survives the scopes around it', () => {
    const softplus = customGradient((x) => {
      const e = x.exp();
      return { value: e.log1p(), gradient: (dy) => dy.mul(e.add(1).reciprocal().neg().add(1)) };
    });
    expectNoLeak(() => {
      for (const f of [softplus, jit(softplus)]) expectClose(grad(f)(make([100, 0])), [1, 0.5]);
    });
  });

  test('a custom gradient is checked', () => {
    const wrong = customGradient((x) => ({ value: x, gradient: () => make([1, 2]) }));
    expect(failure(() => grad(wrong)(make(1))).message).toMatch(
      /argument 0 is float32\[\], but its gradient is float32\[2\]/,
    );
    const w = variable(make(1), { name: 'w' });
    const closed = customGradient((x) => ({ value: x.mul(w), gradient: (dy) => dy }));
    expect(failure(() => closed(make(1))).message).toMatch(/trainable variable 'w'/);
  });

  test('integers have none', () => {
    expect(failure(() => grad((x) => x)(make(1, 'int32'))).message).toMatch(/float tensors, not int32/);
  });
});
