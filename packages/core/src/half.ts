// Conversions between numbers and the bits of the two 16-bit float types. Rounding is to nearest, ties to even.

const asFloat = new Float32Array(1);
const asBits = new Uint32Array(asFloat.buffer);

function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded;
}

export function float16ToNumber(bits: number): number {
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  let magnitude = (1024 + fraction) * 2 ** (exponent - 25);
  if (exponent === 0) magnitude = fraction * 2 ** -24;
  if (exponent === 0x1f) magnitude = fraction === 0 ? Infinity : NaN;
  return bits & 0x8000 ? -magnitude : magnitude;
}

/** Rounds through float32, as TensorFlow does. */
export function numberToFloat16(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  asFloat[0] = value;
  const sign = (asBits[0] >>> 16) & 0x8000;
  const exponent = Math.max(((asBits[0] >>> 23) & 0xff) - 127, -14);
  if (exponent > 15) return sign | 0x7c00;
  // A significand that rounds up to 2048 carries into the exponent, and from the largest exponent into infinity.
  const significand = roundToEven(Math.abs(asFloat[0]) * 2 ** (10 - exponent));
  return sign | (((exponent + 14) << 10) + significand);
}

export function bfloat16ToNumber(bits: number): number {
  asBits[0] = bits << 16;
  return asFloat[0];
}

/** Rounds through float32, as TensorFlow does. */
export function numberToBfloat16(value: number): number {
  if (Number.isNaN(value)) return 0x7fc0;
  asFloat[0] = value;
  const bits = asBits[0];
  return (bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16;
}
