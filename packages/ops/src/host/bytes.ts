// The strings in tensors are bytes. Ops work on them as "binary strings": JavaScript strings with a character per byte.

import type { HostTensor, Shape } from '@haft/core';

/** Well below the number of arguments that a call can take. */
const CHUNK = 8192;
const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export function toBinary(bytes: Uint8Array): string {
  if (bytes.length <= CHUNK) return Reflect.apply(String.fromCharCode, undefined, bytes);
  let binary = '';
  for (let start = 0; start < bytes.length; start += CHUNK) binary += toBinary(bytes.subarray(start, start + CHUNK));
  return binary;
}

export function fromBinary(binary: string): Uint8Array {
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

export function encodeText(text: string): Uint8Array {
  return encoder.encode(text);
}

/** Bytes that are not UTF-8 become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

/** The UTF-8 of a string attribute, as a binary string. */
export function textToBinary(text: string): string {
  return toBinary(encodeText(text));
}

export function stringsOf(tensor: HostTensor): readonly Uint8Array[] {
  return tensor.data as Uint8Array[];
}

export function binariesOf(tensor: HostTensor): string[] {
  return stringsOf(tensor).map(toBinary);
}

export function binaryTensor(binaries: readonly string[], shape: Shape = [binaries.length]): HostTensor {
  return { dtype: 'string', shape, data: binaries.map(fromBinary) };
}

export function mapStrings(tensor: HostTensor, change: (bytes: Uint8Array) => Uint8Array): HostTensor {
  return { dtype: 'string', shape: tensor.shape, data: stringsOf(tensor).map((bytes) => change(bytes)) };
}

/** Whether the byte continues a UTF-8 character. */
export function isTrailByte(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

/** C's `isspace`. */
function isSpace(byte: number): boolean {
  return byte === 32 || (byte >= 9 && byte <= 13);
}

export function trimSpace(bytes: Uint8Array): Uint8Array {
  let [start, end] = [0, bytes.length];
  while (start < end && isSpace(bytes[start])) start++;
  while (start < end && isSpace(bytes[end - 1])) end--;
  return bytes.subarray(start, end);
}

const MOST_QUOTED = 80;

/** For messages. */
export function quote(bytes: Uint8Array): string {
  return JSON.stringify(decodeText(bytes.subarray(0, MOST_QUOTED))) + (bytes.length > MOST_QUOTED ? '…' : '');
}
