// A tensor from JSON: nested arrays, or `{ shape, values }`.

import { isUtf8 } from 'node:buffer';
import { type DType, StatusError, type TensorSpec } from '@haft/core';
import { DTYPES, invalidArgument, isInteger, MAX_RANK } from '@haft/core/internal';
import { readBytes } from '@haft/formats/internal';
import { Tensor, tensor } from '@haft/tensor';
import { LosslessNumber, parse } from 'lossless-json';

type Element = number | bigint | boolean | string;

const NOT_FINITE: readonly unknown[] = ['NaN', 'Infinity', '-Infinity'];

function isNumber(value: unknown): value is LosslessNumber {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === LosslessNumber.prototype;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isNumber(value);
}

function show(value: unknown): string {
  if (Array.isArray(value)) return 'an array';
  if (isRecord(value)) return 'an object';
  return (isNumber(value) ? value.value : JSON.stringify(value)).slice(0, 40);
}

function flatten(nested: unknown): { shape: number[]; leaves: unknown[] } {
  const shape: number[] = [];
  let leaves = [nested];
  while (Array.isArray(leaves[0])) {
    const { length } = leaves[0];
    if (shape.push(length) > MAX_RANK) throw invalidArgument(`its arrays nest more than ${MAX_RANK} deep.`);
    if (leaves.some((row) => !Array.isArray(row) || row.length !== length)) {
      throw invalidArgument(`its arrays are ragged: along axis ${shape.length - 1}, not all have ${length} elements.`);
    }
    leaves = leaves.flat();
  }
  return { shape, leaves };
}

function toInteger({ value: text }: LosslessNumber): number | bigint {
  const [, digits] = /^(-?\d{1,30})(\.0+)?$/.exec(text) ?? [];
  if (digits !== undefined) return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
  if (/e/i.test(text) && Number.isSafeInteger(Number(text)) && Number(text) !== 0) return Number(text);
  throw invalidArgument(`${text.slice(0, 40)} is not an integer that can be read exactly.`);
}

function toElement(leaf: unknown, dtype: DType): Element {
  if (dtype === 'string' || dtype === 'bool') {
    if (typeof leaf === (dtype === 'bool' ? 'boolean' : 'string')) return leaf as Element;
  } else if (isNumber(leaf)) {
    if (isInteger(dtype)) return toInteger(leaf);
    if (Number.isFinite(Number(leaf.value))) return Number(leaf.value);
  } else if (!isInteger(dtype) && NOT_FINITE.includes(leaf)) {
    return Number(leaf);
  }
  throw invalidArgument(`${show(leaf)} is not a value of the dtype ${dtype}.`);
}

function toShape(shape: unknown): number[] {
  if (Array.isArray(shape) && shape.every(isNumber)) return shape.map((size) => Number(toInteger(size)));
  throw invalidArgument('its "shape" must be an array of sizes.');
}

function toDType(stated: unknown, expected: TensorSpec | undefined, first: unknown): DType {
  if (stated === undefined) {
    return expected?.dtype ?? (typeof first === 'string' ? 'string' : typeof first === 'boolean' ? 'bool' : 'float32');
  }
  const dtype = DTYPES.find((each) => each === stated);
  if (dtype === undefined) throw invalidArgument(`its "dtype" must be a name such as "float32", not ${show(stated)}.`);
  return dtype;
}

function fromBase64(texts: readonly string[], shape: readonly number[]): Tensor {
  const strings = texts.map((text) => Buffer.from(text, 'base64'));
  const wrong = texts.find((text, index) => strings[index].toString('base64') !== text);
  if (wrong !== undefined) throw invalidArgument(`${show(wrong)} is not base64.`);
  return Tensor.fromBytes(strings, { shape, dtype: 'string' });
}

function toTensor(json: unknown, expected: TensorSpec | undefined): Tensor {
  const { values, shape: given, dtype: stated, encoding, ...others } = isRecord(json) ? json : { values: json };
  if (values === undefined || Object.keys(others).length > 0) {
    throw invalidArgument('it must hold nested arrays, or an object with "shape" and "values".');
  }
  const { shape: nesting, leaves } = flatten(values);
  // `[]` cannot say how wide its rows would be.
  const inner = leaves.length === 0 ? (expected?.shape?.slice(nesting.length) ?? []) : [];
  const shape = given === undefined ? [...nesting, ...inner.map((size) => size ?? 0)] : toShape(given);
  const dtype = toDType(stated, expected, leaves[0]);
  const elements = leaves.map((leaf) => toElement(leaf, dtype));
  if (encoding === undefined) return tensor(elements, { shape, dtype });
  if (encoding === 'base64' && dtype === 'string') return fromBase64(elements as string[], shape);
  throw invalidArgument('its "encoding" can only be "base64", for strings.');
}

function parseJson(bytes: Uint8Array): unknown {
  if (!isUtf8(bytes)) throw invalidArgument('it is neither a .npy file nor JSON in UTF-8.');
  const text = new TextDecoder().decode(bytes);
  try {
    return parse(text);
  } catch (error) {
    const reason = error instanceof RangeError ? 'it nests too deeply' : (error as Error).message.slice(0, 200);
    // Python's json module writes these bare.
    const advice = /[^"-]-?\b(NaN|Infinity)\b/.test(text) ? ' Put NaN and Infinity in quotes.' : '';
    throw invalidArgument(`it is neither a .npy file nor JSON: ${reason}.${advice}`);
  }
}

/** The values take the dtype of `expected`, unless the file states one. */
export async function readJsonTensor(file: string, expected: TensorSpec | undefined): Promise<Tensor> {
  const bytes = await readBytes(file);
  try {
    return toTensor(parseJson(bytes), expected);
  } catch (error) {
    throw error instanceof StatusError ? new StatusError(error.code, `${file}: ${error.message}`) : error;
  }
}
