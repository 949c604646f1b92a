import { abs, angle, complex, conj, fft, imag, jit, real, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { blend, expectGradient, expectNear, seededTensors } from './support/numeric.js';

describe.each(contextsUnderTest)('complex numbers and transforms on $name', ({ context }) => {
  const of = (values, dtype?) => tensor(values, { dtype, context });

  test('puts numbers together and takes them apart', () => {
    const z = complex(of([3, 0], 'float64'), -4);
    expect(z.dtype).toBe('complex128');
    expect([real(z), imag(conj(z)), z.abs()].flatMap((x) => [...x.dataSync()])).toEqual([3, 0, 4, 4, 5, 4]);
    expect(angle(z).dataSync()[1]).toBeCloseTo(-Math.PI / 2, 14);
    expect([real, imag, conj, abs, angle].map((f) => f(of(-2)).item())).toEqual([-2, 0, -2, 2, Math.fround(Math.PI)]);
  });

  // The largest is a prime, on which a quadratic method would take minutes.
  test.each([1, 2, 3, 30, 49, 97, 1024, 100003])('turns an impulse into a wave at length %i', (n) => {
    const at = Math.floor(n / 3);
    const impulse = of(Float64Array.from({ length: n }, (_, i) => Number(i === at)));
    const angles = of(Float64Array.from({ length: n }, (_, k) => (-2 * Math.PI * ((k * at) % n)) / n));
    const wave = complex(angles.cos(), angles.sin());
    expectNear(fft.fft(impulse), wave, 1e-12);
    expectNear(fft.irfft(wave, { length: n }), impulse, 1e-12);
  });

  test('inverts every row of a batch that threads share', () => {
    const x = seededTensors(5, context)([64, 211], 'complex64');
    expectNear(fft.ifft(fft.fft(x)), x, 1e-6);
    expectNear(fft.ifft2(fft.fft2(x)), x, 1e-6);
  });

  test('pads or crops a real signal to a length, also with free sizes', () => {
    const signature = [{ dtype: 'float32', shape: [null] }];
    using padded = jit((x) => fft.rfft(x, { length: 4 }), { signature });
    using roundTrip = jit((x) => fft.irfft(fft.rfft(x)), { signature });
    const spectrum = complex(of([3, 1, -1]), [0, -2, 0]);
    for (const signal of [of([1, 2]), of([1, 2, 0, 0, 9, 9])]) {
      expectNear(fft.rfft(signal, { length: 4 }), spectrum, 1e-6);
      expectNear(padded(signal), spectrum, 1e-6);
      expectNear(roundTrip(signal), signal, 1e-5);
    }
    expect(() => fft.rfft(of([1, 2]), { length: 2.5 })).toThrow('a length is a whole number');
  });

  test.each([[[2, 3]], [[5, 8]]])('has gradients through cropping and padding to %j', (length) => {
    const draw = seededTensors(9, context);
    expectGradient((x) => blend([fft.rfft2(x, { length }).div(4)]), draw([2, 3, 6]), draw);
    expectGradient((x) => blend([fft.irfft2(x, { length })]), draw([2, 3, 4], 'complex128'), draw);
  });
});
