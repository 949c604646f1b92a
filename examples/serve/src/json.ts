// JSON as TensorFlow Serving speaks it: with bare NaN and Infinity, and 64-bit integers in full.

import { StatusError } from 'haft';

/** A string, which is passed over, or a number that `JSON.parse` would refuse or round. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|-?Infinity|(?<![\d.eE+-])-?\d{16,20}(?![\d.eE])/g;
const MAY_NEED_CARE = /NaN|Infinity|[^\d.]\d{16}/;
const MARK = '\0number';

/** A number that JSON cannot carry arrives as an object, so that no reviver has to visit every other element. */
export function specialNumber(value: unknown): number | bigint | undefined {
  const text = (value as Record<string, unknown> | null)?.[MARK];
  if (typeof text !== 'string') return undefined;
  return /^-?\d{1,20}$/.test(text) ? BigInt(text) : Number(text);
}

export function parseJson(body: Uint8Array): unknown {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(body);
    const mark = (token: string): string => (token[0] === '"' ? token : JSON.stringify({ [MARK]: token }));
    return JSON.parse(MAY_NEED_CARE.test(text) ? text.replace(TOKEN, mark) : text);
  } catch (error) {
    throw new StatusError('INVALID_ARGUMENT', `The body is not JSON in UTF-8: ${(error as Error).message}.`);
  }
}

export function formatJson(value: unknown): string {
  if (typeof value === 'number' || typeof value === 'bigint') return String(value);
  if (Array.isArray(value)) return `[${value.map(formatJson).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${formatJson(member)}`);
  return `{${members.join(',')}}`;
}
