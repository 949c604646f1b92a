// Seeded inputs, and checks that need no recorded answer.

import { abs, cast, complex, conj, grad, imag, real, scope, tensor } from 'haft';
import { expect } from 'vitest';

/** Returns a maker of tensors whose parts are uniform on [-1, 1). */
export function seededTensors(seed, context) {
  let state = seed;
  const next = () => {
    state = (state * 48271) % 2147483647;
    return (2 * state) / 2147483647 - 1;
  };
  return (shape, dtype = 'float64') => {
    const count = shape.reduce((product, size) => product * size, 1);
    const part = () => tensor(Float64Array.from({ length: count }, next), { shape, context });
    return scope(() => cast(dtype.startsWith('complex') ? complex(part(), part()) : part(), dtype));
  };
}

export function expectNear(actual, expected, tolerance) {
  if (expected.shape) expect(actual.shape).toEqual(expected.shape);
  expect(scope(() => abs(actual.sub(expected)).max().item())).toBeLessThanOrEqual(tolerance);
}

/** The real inner product, which treats a complex number as a pair. */
export function inner(a, b) {
  return real(conj(a).mul(b).sum());
}

/** Compares the gradient of a real function with central differences, along a few directions. */
export function expectGradient(f, x, draw, gradient = grad(f)) {
  const step = 1e-6;
  scope(() => {
    const slope = gradient(x);
    for (let trial = 0; trial < 3; trial++) {
      const direction = draw(x.shape, x.dtype);
      const [before, after] = [-step, step].map((distance) => f(x.add(direction.mul(distance))).item());
      const measured = (after - before) / (2 * step);
      expect(Math.abs(inner(slope, direction).item() - measured)).toBeLessThan(1e-6 * (1 + Math.abs(measured)));
    }
  });
}

/** A fixed weighted sum of all the parts of the outputs. */
export function blend(outputs) {
  const weighted = (part, offset) => part.add(offset).sin().sum();
  return outputs
    .map((y, index) => weighted(real(y), index).add(weighted(imag(y), index + 0.5)))
    .reduce((total, term) => total.add(term));
}
