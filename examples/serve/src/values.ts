// Tensors to and from the nested lists of a request or a response.

import { type Context, type DType, StatusError, Tensor, type TensorValues, tensor } from 'haft';
import { specialNumber } from './json.js';

const MAX_RANK = 32;
const BASE64 = /^[A-Za-z0-9+/_-]*={0,2}$/;

export function badRequest(message: string): StatusError {
  return new StatusError('INVALID_ARGUMENT', message);
}

/** Whether a value is an object of names, as opposed to an element or a list. */
export function isNamed(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return false;
  return specialNumber(value) === undefined && Object.keys(value).join() !== 'b64';
}

function flatten(values: unknown): { shape: number[]; elements: unknown[] } {
  const shape: number[] = [];
  let elements = [values];
  while (Array.isArray(elements[0])) {
    const { length } = elements[0];
    if (shape.push(length) > MAX_RANK) throw badRequest(`its lists nest deeper than ${MAX_RANK}.`);
    const inner: unknown[] = [];
    for (const list of elements) {
      if (!Array.isArray(list) || list.length !== length) throw badRequest('its lists differ in length.');
      for (const element of list) inner.push(element);
    }
    elements = inner;
  }
  return { shape, elements };
}

function wrongElement(element: unknown, expected: string): StatusError {
  const kind = Array.isArray(element) ? 'a list' : element === null ? 'null' : `a value of type ${typeof element}`;
  return badRequest(`it holds ${kind} where ${expected} should be.`);
}

function toBytes(element: unknown): Uint8Array {
  if (typeof element === 'string') return Buffer.from(element);
  const encoded = (element as { b64?: unknown } | null)?.b64;
  if (typeof encoded !== 'string' || !BASE64.test(encoded)) throw wrongElement(element, 'a string or { "b64": … }');
  return Buffer.from(encoded, 'base64');
}

function toScalar(element: unknown, dtype: DType): number | bigint | boolean {
  const expected = dtype === 'bool' ? 'boolean' : 'number';
  if (typeof element === expected) return element as number | boolean;
  const special = dtype === 'bool' ? undefined : specialNumber(element);
  if (special === undefined) throw wrongElement(element, `a ${expected}`);
  return dtype.endsWith('int64') ? special : Number(special);
}

export function toTensor(name: string, values: unknown, dtype: DType, context: Context): Tensor {
  try {
    const { shape, elements } = flatten(values);
    if (dtype === 'string') return Tensor.fromBytes(elements.map(toBytes), { dtype, shape, context });
    return tensor(elements.map((element) => toScalar(element, dtype)) as TensorValues, { dtype, shape, context });
  } catch (error) {
    throw error instanceof StatusError ? badRequest(`The input '${name}' is not valid: ${error.message}`) : error;
  }
}

function nest(elements: readonly unknown[], shape: readonly number[]): unknown {
  if (shape.length === 0) return elements[0];
  const stride = elements.length / shape[0];
  return Array.from({ length: shape[0] }, (_, row) =>
    nest(elements.slice(row * stride, (row + 1) * stride), shape.slice(1)),
  );
}

/** The strings of an output whose name ends in `_bytes` are binary. */
export async function fromTensor(name: string, output: Tensor): Promise<unknown> {
  if (output.dtype !== 'string' || !name.endsWith('_bytes')) return output.toArray();
  const strings = await (output as Tensor<'string'>).bytes();
  const encoded = strings.map((bytes) => ({ b64: Buffer.from(bytes).toString('base64') }));
  return nest(encoded, output.shape);
}
