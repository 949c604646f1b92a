// The special functions that JavaScript lacks, to a few units in the last place of a float64.

const SQRT_PI = 1.772453850905516;
const HALF_LOG_TWO_PI = 0.9189385332046728;
const ONE_MINUS_EULER_GAMMA = 0.42278433509846713;

/** Below this the Taylor series of erf is used, and above it the continued fraction of erfc. */
const ERF_SERIES_LIMIT = 1;
/** Beyond this erfc is below the smallest float64. */
const ERFC_UNDERFLOW = 28;

function erfSeries(x: number): number {
  const square = x * x;
  let sum = 0;
  for (let n = 20; n >= 0; n--) sum = 1 / (2 * n + 1) - (square * sum) / (n + 1);
  return x * ((2 / SQRT_PI) * sum);
}

/** The even part of Laplace's continued fraction, evaluated from its tail. */
function erfcFraction(x: number): number {
  if (x > ERFC_UNDERFLOW) return 0;
  const square = x * x;
  let tail = 0;
  for (let n = Math.ceil(120 / square) + 8; n >= 1; n--) tail = (n * (n - 0.5)) / (square + 2 * n + 0.5 - tail);
  // The exponential would magnify the rounding of x², so x is split into a head whose square is exact, and the rest.
  const head = Math.fround(x);
  const factor = (Math.exp((head - x) * (head + x)) * x) / (SQRT_PI * (square + 0.5 - tail));
  return factor * Math.exp(-head * head);
}

export function erf(x: number): number {
  const magnitude = Math.abs(x);
  return magnitude >= ERF_SERIES_LIMIT ? Math.sign(x) * (1 - erfcFraction(magnitude)) : erfSeries(x);
}

export function erfc(x: number): number {
  return x >= ERF_SERIES_LIMIT ? erfcFraction(x) : 1 - erf(x);
}

/** ζ(s) - 1, by Euler-Maclaurin summation. */
function zetaMinusOne(s: number): number {
  const cut = 64;
  const first = s / cut;
  const third = (first * (s + 1) * (s + 2)) / cut ** 2;
  const fifth = (third * (s + 3) * (s + 4)) / cut ** 2;
  let sum = (cut / (s - 1) + 0.5 + first / 12 - third / 720 + fifth / 30240) / cut ** s;
  for (let n = cut - 1; n >= 2; n--) sum += 1 / n ** s;
  return sum;
}

let taylorAtTwo: readonly number[] | undefined;

/** log Γ(2 + z) for |z| <= 1/2, by its Taylor series, which stays accurate beside the root at z = 0. */
function lgammaNearTwo(z: number): number {
  taylorAtTwo ??= Array.from({ length: 30 }, (_, index) => zetaMinusOne(index + 2) / (index + 2));
  let sum = 0;
  for (let index = taylorAtTwo.length - 1; index >= 0; index--) sum = taylorAtTwo[index] - z * sum;
  return z * (ONE_MINUS_EULER_GAMMA + z * sum);
}

/** B₂ₖ / (2k (2k - 1)), from the last term to the first. */
const STIRLING = [1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12];
const STIRLING_FROM = 13;

function lgammaStirling(x: number): number {
  let correction = 0;
  for (const coefficient of STIRLING) correction = coefficient + correction / (x * x);
  return (x - 0.5) * (Math.log(x) - 1) + (HALF_LOG_TWO_PI - 0.5 + correction / x);
}

/** log |Γ(x)|. */
export function lgamma(x: number): number {
  if (Math.abs(x) === Infinity || (x <= 0 && Number.isInteger(x))) return Infinity;
  if (x < -0.5) {
    // The distance to the nearest integer is exact, where π x would not be.
    const sine = Math.sin(Math.PI * (x - Math.round(x)));
    return Math.log(Math.PI / Math.abs(x * sine)) - lgamma(-x);
  }
  if (x < 0.5) return lgammaNearTwo(x) - Math.log1p(x) - Math.log(Math.abs(x));
  if (x < 1.5) return lgammaNearTwo(x - 1) - Math.log(x);
  if (x >= STIRLING_FROM) return lgammaStirling(x);
  let product = 1;
  let reduced = x;
  while (reduced > 2.5) product *= --reduced;
  return lgammaNearTwo(reduced - 2) + Math.log(product);
}
