import type { HostData, HostTensor } from '@haft/core';
import { bytesOf, elementCount, sameShape } from '@haft/core/internal';
import { append } from '../lookup.js';
import { isElementwise } from '../primitives.js';
import type { Node } from '../program.js';
import type { Rule } from './rewrite.js';

/** Larger constants are the same only if they are the same array: comparing their bytes would cost too much. */
const MAX_COMPARED_ELEMENTS = 64;

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** Stays within the integers that the engine does not box. */
function mix(hash: number, value: number): number {
  const product = Math.imul(hash ^ value, 0x9e3779b1);
  return (product ^ (product >>> 15)) & 0x3fffffff;
}

function mixAll(start: number, values: ArrayLike<number>): number {
  let hash = start;
  for (let i = 0; i < values.length; i++) hash = mix(hash, values[i]);
  return hash;
}

function hashOfElements(data: HostData): number {
  if (Array.isArray(data)) return data.reduce(mixAll, 0);
  let hash = 0;
  for (let i = 0; i < data.length; i++) {
    const value = Number(data[i]);
    float[0] = value;
    hash = mix(mix(hash, value), floatBits[0]);
  }
  return hash;
}

function sameItems(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  for (let i = 0; i < a.length; i++) {
    if (!Object.is(a[i], b[i])) return false;
  }
  return a.length === b.length;
}

/** Of one type. By bits, so that 0 and -0 differ, and so do NaNs with different payloads. */
function sameContent({ shape, data: a }: HostTensor, { data: b }: HostTensor): boolean {
  if (a === b || elementCount(shape) > MAX_COMPARED_ELEMENTS) return a === b;
  if (Array.isArray(a)) return a.every((text, i) => sameItems(text, b[i] as Uint8Array));
  return sameItems(a, b) && (!(a as Float32Array).includes(NaN) || sameItems(bytesOf(a), bytesOf(b as typeof a)));
}

function hasParams({ primitive }: Node): boolean {
  return primitive !== 'reshape' && !isElementwise(primitive);
}

function isSame(a: Node, b: Node): boolean {
  if (a.primitive !== b.primitive || a.dtype !== b.dtype) return false;
  if (!sameShape(a.shape, b.shape) || !sameItems(a.operands, b.operands)) return false;
  if (a.primitive === 'constant' && b.primitive === 'constant') return sameContent(a.params.tensor, b.params.tensor);
  if (a.primitive === 'view' && b.primitive === 'view') {
    return a.params.offset === b.params.offset && sameItems(a.params.strides, b.params.strides);
  }
  return !hasParams(a) || JSON.stringify(a.params) === JSON.stringify(b.params);
}

/** A rule, for one program, that replaces a node by an earlier one that computes the same thing. */
export function shareCommon(): Rule {
  const numbers = new Map<unknown, number>();
  const seen = new Map<number, Node[]>();

  function numberOf(key: unknown): number {
    const known = numbers.get(key);
    return known ?? numbers.set(key, numbers.size).size - 1;
  }

  function hashOfParams(node: Node): number {
    if (node.primitive === 'view' || node.primitive === 'pad') return mixAll(node.params.offset, node.params.strides);
    if (node.primitive === 'check') return numberOf(node.params.message);
    if (node.primitive !== 'constant') return 0;
    const { shape, data } = node.params.tensor;
    return elementCount(shape) > MAX_COMPARED_ELEMENTS ? numberOf(data) : hashOfElements(data);
  }

  return (node) => {
    let hash = mixAll(mix(mix(0, numberOf(node.primitive)), hashOfParams(node)), node.shape);
    for (let i = 0; i < node.operands.length; i++) hash = mix(hash, numberOf(node.operands[i]));
    const earlier = seen.get(hash)?.find((each) => isSame(each, node));
    if (earlier === undefined) append(seen, hash, node);
    return earlier;
  };
}
