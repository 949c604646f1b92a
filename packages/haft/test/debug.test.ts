import { assert, checkNumerics, grad, jit, rawOp, tensor, variable } from 'haft';
import { describe, expect, test, vi } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';

const modes = [
  { mode: 'eagerly', wrap: (fn) => fn },
  { mode: 'under jit', wrap: jit },
];

describe.each(contextsUnderTest)('checks on $name', ({ context }) => {
  const floats = (values, dtype = 'float32') => tensor(values, { dtype, context });

  describe.each(modes)('$mode', ({ wrap }) => {
    test.each([
      ['assert', (x) => assert(x.greater(0), 'x must be positive:', x), /x must be positive: \[4 -1\]/],
      ['checkNumerics', (x) => checkNumerics(x.sqrt(), 'the root {}'), /the root .* NaN/],
    ])('a failed %s stops the updates after it, and those before it stand', (_, check, message) => {
      using before = variable(floats(0));
      using after = variable(floats(0));
      const step = wrap((x) => {
        before.assignAdd(1);
        check(x);
        after.assignAdd(1);
      });
      step(floats([4, 1]));
      expect(() => step(floats([4, -1]))).toThrow(
        expect.objectContaining({ code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) }),
      );
      expect([before.item(), after.item()]).toEqual([2, 1]);
    });

    test.each(['CheckNumerics', 'CheckNumericsV2'])('%s passes only finite numbers', (op) => {
      for (const dtype of ['float16', 'float32', 'float64']) {
        const check = wrap((x) => rawOp(op, [x], { message: 'här' })[0]);
        expect([...check(floats([1, -65504], dtype)).dataSync()]).toEqual([1, -65504]);
        expect(check(floats([], dtype)).shape).toEqual([0]);
        expect(() => check(floats([1, -Infinity], dtype))).toThrow(/här : Tensor had Inf/);
        expect(() => check(floats(NaN, dtype))).toThrow(/här : Tensor had NaN/);
      }
    });

    test('checkNumerics also checks the gradient', () => {
      const slope = wrap(grad((x) => checkNumerics(x, 'x').sqrt()));
      expect(slope(floats(4)).item()).toBe(0.25);
      expect(() => slope(floats(0))).toThrow(/the gradient of: x : Tensor had Inf/);
    });

    test('PrintV2 prints on every call', () => {
      using write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
      const show = wrap((x) => {
        rawOp('NoOp', []);
        rawOp('PrintV2', rawOp('StringFormat', [x], { template: 'x = %s' }));
      });
      show(floats([1, 2.5]));
      show(floats([3, 4]));
      expect(write.mock.calls).toEqual([['x = [1 2.5]\n'], ['x = [3 4]\n']]);
    });
  });

  test('assert needs no message, and Assert takes only a scalar', () => {
    expect(() => assert(false)).toThrow(/the condition is false/);
    expect(() => rawOp('Assert', [floats([1]).greater(0), floats(1)])).toThrow(/must be a scalar/);
  });
});
