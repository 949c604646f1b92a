// What decides whether a call of a jitted function can reuse a trace.

import type { TensorSpec } from '@haft/core';
import { areCompatible, formatType, invalidArgument, isDType } from '@haft/core/internal';
import { Tensor } from '../tensor.js';
import { refuseAnotherCopy } from '../values/copies.js';
import { describe } from '../values/from-values.js';
import { Variable } from '../variable.js';
import { childrenOf } from './tree.js';

/** The type of an argument, or for an argument that is a tree, a tree of types. `null` leaves an argument to itself. */
export type SignatureTree = TensorSpec | null | readonly SignatureTree[] | { readonly [key: string]: SignatureTree };

export interface CallKey {
  readonly key: string;
  /** The tensors that are passed to the function, in order. Variables are not: they are captured. */
  readonly tensors: readonly Tensor[];
  readonly specs: readonly TensorSpec[];
}

const identities = new WeakMap<object, number>();
const symbols = new Map<symbol, number>();
let nextIdentity = 0;

function identityOf(value: object | symbol): number {
  const table = (typeof value === 'symbol' ? symbols : identities) as Map<object | symbol, number>;
  if (!table.has(value)) table.set(value, nextIdentity++);
  return table.get(value) as number;
}

function leafKey(value: unknown): string {
  if (ArrayBuffer.isView(value)) {
    throw invalidArgument(
      `jit: an argument is ${describe(value)}, whose values a trace would freeze. Pass tensor(values).`,
    );
  }
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  const hasIdentity =
    typeof value === 'function' || typeof value === 'symbol' || (typeof value === 'object' && value !== null);
  if (!hasIdentity) return Object.is(value, -0) ? '-0' : String(value);
  refuseAnotherCopy(value);
  return `#${identityOf(value)}`;
}

function isSpec(declared: unknown): declared is TensorSpec {
  return isDType((declared as TensorSpec | undefined)?.dtype);
}

function checkFits(value: unknown, declared: unknown, path: readonly unknown[]): TensorSpec {
  const place = `argument ${path.join('.')}`;
  if (!isSpec(declared) || !(declared.shape === null || Array.isArray(declared.shape))) {
    throw invalidArgument(`jit: the signature of ${place} must be { dtype, shape }.`);
  }
  const actual = value instanceof Tensor ? { dtype: value.dtype, shape: value.partialShape } : undefined;
  const shape = declared.shape?.map((size) => (size === -1 ? null : size)) ?? null;
  if (actual?.dtype === declared.dtype && areCompatible(actual.shape, shape)) return { dtype: declared.dtype, shape };
  const found = actual ? formatType(actual) : describe(value);
  throw invalidArgument(`jit: the signature says that ${place} is ${formatType(declared)}, but it is ${found}.`);
}

/** Tensors count by their types, or by those of the signature. Plain data counts by value, and all else by identity. */
export function callKey(args: readonly unknown[], signature: readonly SignatureTree[] | undefined): CallKey {
  const tensors: Tensor[] = [];
  const specs: TensorSpec[] = [];
  const path: unknown[] = [];
  const visit = (value: unknown, declared: unknown): string => {
    const isDeclaredTensor = isSpec(declared) || (value instanceof Tensor && declared != null);
    const fitted = isDeclaredTensor ? checkFits(value, declared, path) : undefined;
    if (value instanceof Tensor && !(value instanceof Variable)) {
      const spec = fitted ?? { dtype: value.dtype, shape: value.partialShape, content: value.handle.content };
      tensors.push(value);
      specs.push(spec);
      return `${spec.dtype}<${spec.shape?.map((size) => size ?? '?') ?? '*'}>`;
    }
    const children = childrenOf(value, path.length);
    if (children === undefined) return leafKey(value);
    let key = Array.isArray(value) ? '[' : value instanceof Map ? '(' : '{';
    for (const [name, child] of children) {
      path.push(name);
      key += `${leafKey(name)}:${visit(child, (declared as Record<string, unknown> | undefined)?.[name as string])},`;
      path.pop();
    }
    return `${key}]`;
  };
  if (signature !== undefined && args.length < signature.length) {
    throw invalidArgument(`jit: the signature has ${signature.length} arguments, but the call has ${args.length}.`);
  }
  return { key: visit(args, signature), tensors, specs };
}
