// Matches flat inputs and loose attributes to an op's schema.

import { type Attrs, type DType, StatusError, type TensorSpec } from '@haft/core';
import { formatType, invalidArgument, isDType } from '@haft/core/internal';
import type { FindFunction } from './attr.js';
import type { Arg, Args, Named, OpDef } from './op-def.js';

/** More outputs than any real graph has; a larger count is a mistake that would exhaust memory. */
export const MAX_LIST_LENGTH = 2 ** 20;

/** An op with every attribute settled. */
export interface BoundOp {
  readonly def: OpDef;
  readonly attrs: Readonly<Record<string, unknown>>;
  /** How many flat inputs each declared input takes. */
  readonly lengths: readonly number[];
  readonly outputDTypes: readonly DType[];
}

/** The attribute that gives a list's length. */
function lengthAttr(arg: Arg): string | undefined {
  if (typeof arg === 'string') return undefined;
  return 'types' in arg ? arg.types : arg.count;
}

/** How many tensors an argument stands for, if the attributes say. */
export function declaredLength(arg: Arg, attrs: Readonly<Record<string, unknown>>): number | undefined {
  const name = lengthAttr(arg);
  if (name === undefined) return 1;
  const value = attrs[name];
  return Array.isArray(value) ? value.length : value === undefined ? undefined : Number(value);
}

function describeValue(value: unknown, depth = 2): string {
  if (Array.isArray(value) && depth === 0) return '[…]';
  if (Array.isArray(value)) return `[${value.map((each) => describeValue(each, depth - 1)).join(', ')}]`;
  if (typeof value === 'string') return `'${value}'`;
  return typeof value === 'object' && value !== null ? `an object` : String(value);
}

function parseAttr(def: OpDef, name: string, value: unknown, findFunction: FindFunction, subject: string): unknown {
  const spec = def.attrs[name];
  const parsed = spec.parse(value, findFunction);
  if (parsed === undefined)
    throw invalidArgument(`${subject} is ${describeValue(value)}, but must be ${spec.expected}.`);
  return parsed;
}

/** Lists whose length no attribute gives share what the other inputs leave over. */
function inputLengths(def: OpDef, attrs: Readonly<Record<string, unknown>>, total: number): number[] {
  const args = Object.values(def.inputs);
  const declared = args.map((arg) => declaredLength(arg, attrs));
  const open = args.filter((_, index) => declared[index] === undefined);
  if (new Set(open.map(lengthAttr)).size > 1) {
    throw invalidArgument(`it takes several lists, so set ${open.map(lengthAttr).join(' and ')}.`);
  }
  const left = total - declared.reduce<number>((sum, length) => sum + (length ?? 0), 0);
  if (open.length === 0 ? left !== 0 : left < 0 || left % open.length !== 0) {
    const names = Object.keys(def.inputs).map((name, index) => (typeof args[index] === 'string' ? name : `${name}…`));
    const count = open.length === 0 ? `${total - left} ` : '';
    throw invalidArgument(`it takes ${count}inputs (${names.join(', ')}), but was given ${total}.`);
  }
  return declared.map((length) => length ?? left / open.length);
}

function inferFromInputs(
  def: OpDef,
  attrs: Record<string, unknown>,
  lengths: readonly number[],
  inputs: readonly TensorSpec[],
  findFunction: FindFunction,
): void {
  const setBy = new Map<string, string>();
  const expect = (name: string, type: string, dtype: DType): void => {
    if (!isDType(type) && attrs[type] === undefined) {
      attrs[type] = parseAttr(def, type, dtype, findFunction, `the dtype of ${name}`);
      setBy.set(type, name);
    }
    const expected = isDType(type) ? type : attrs[type];
    if (expected === dtype) return;
    const other = setBy.get(type);
    if (other === undefined) throw invalidArgument(`${name} must be ${expected}, not ${dtype}.`);
    throw invalidArgument(`${other} is ${expected} but ${name} is ${dtype}. Tensors never promote: cast one of them.`);
  };
  let next = 0;
  for (const [index, [name, arg]] of Object.entries(def.inputs).entries()) {
    const dtypes = inputs.slice(next, next + lengths[index]).map((input) => input.dtype);
    next += lengths[index];
    if (typeof arg === 'string') {
      expect(name, arg, dtypes[0]);
    } else if ('types' in arg) {
      attrs[arg.types] ??= parseAttr(def, arg.types, dtypes, findFunction, `the list of dtypes of ${name}`);
      for (const [i, type] of (attrs[arg.types] as DType[]).entries()) expect(`${name}[${i}]`, type, dtypes[i]);
    } else {
      attrs[arg.count] ??= parseAttr(def, arg.count, dtypes.length, findFunction, `the length of ${name}`);
      for (const [i, dtype] of dtypes.entries()) expect(`${name}[${i}]`, arg.type, dtype);
    }
  }
}

function outputDTypes(def: OpDef, attrs: Readonly<Record<string, unknown>>): DType[] {
  const dtypeOf = (type: string): DType => (isDType(type) ? type : (attrs[type] as DType));
  return Object.values(def.outputs).flatMap((arg) => {
    if (typeof arg === 'string') return [dtypeOf(arg)];
    if ('types' in arg) return attrs[arg.types] as DType[];
    const count = attrs[arg.count] as number;
    if (count > MAX_LIST_LENGTH) throw invalidArgument(`${arg.count} is ${count}, but is at most ${MAX_LIST_LENGTH}.`);
    return new Array<DType>(count).fill(dtypeOf(arg.type));
  });
}

/** Checks counts, dtypes and attributes, and infers those that the inputs imply. Undeclared names are ignored. */
export function bind(def: OpDef, inputs: readonly TensorSpec[], given: Attrs, findFunction: FindFunction): BoundOp {
  const attrs: Record<string, unknown> = {};
  let lengths: number[] | undefined;
  try {
    for (const name of Object.keys(def.attrs)) {
      if (given[name] !== undefined) attrs[name] = parseAttr(def, name, given[name], findFunction, `attribute ${name}`);
    }
    lengths = inputLengths(def, attrs, inputs.length);
    inferFromInputs(def, attrs, lengths, inputs, findFunction);
    def.completeAttrs?.(attrs);
    for (const [name, spec] of Object.entries(def.attrs)) {
      if (attrs[name] === undefined) attrs[name] = spec.default;
      if (attrs[name] === undefined) {
        throw new StatusError('NOT_FOUND', `attribute ${name} is required. It must be ${spec.expected}.`);
      }
    }
    return { def, attrs, lengths, outputDTypes: outputDTypes(def, attrs) };
  } catch (error) {
    throw blameOp(error, { def, lengths }, inputs);
  }
}

interface DeclaredInput {
  readonly name: string;
  readonly isList: boolean;
}

const declaredInputs = new WeakMap<OpDef, readonly DeclaredInput[]>();

function inputsOf(def: OpDef): readonly DeclaredInput[] {
  let inputs = declaredInputs.get(def);
  if (inputs === undefined) {
    inputs = Object.entries(def.inputs).map(([name, arg]) => ({ name, isList: typeof arg !== 'string' }));
    declaredInputs.set(def, inputs);
  }
  return inputs;
}

/** Arranges flat values by the names of the op's inputs. */
export function byName<T>({ def, lengths }: BoundOp, flat: readonly T[]): Named<Args, T> {
  const inputs = inputsOf(def);
  const named: Record<string, T | readonly T[]> = {};
  for (let index = 0, next = 0; index < inputs.length; next += lengths[index++]) {
    const { name, isList } = inputs[index];
    named[name] = isList ? flat.slice(next, next + lengths[index]) : flat[next];
  }
  return named as Named<Args, T>;
}

interface Culprit {
  readonly def: OpDef;
  readonly lengths?: readonly number[];
}

export function flatInputNames({ def, lengths }: Culprit): string[] {
  if (lengths === undefined) return [];
  const names: string[] = [];
  inputsOf(def).forEach(({ name, isList }, index) => {
    for (let i = 0; i < lengths[index]; i++) names.push(isList ? `${name}[${i}]` : name);
  });
  return names;
}

const MOST_INPUTS_SHOWN = 12;
const blamed = new WeakSet<StatusError>();

/** Puts the op's name before a status error's message, and its inputs' types after. The innermost op is the one named. */
export function blameOp(error: unknown, op: Culprit, inputs: readonly TensorSpec[]): unknown {
  if (!(error instanceof StatusError) || blamed.has(error)) return error;
  const names = flatInputNames(op);
  const lines = inputs
    .slice(0, MOST_INPUTS_SHOWN)
    .map((input, i) => `  ${names[i] ?? `input ${i}`}: ${formatType(input)}`);
  if (inputs.length > MOST_INPUTS_SHOWN) lines.push(`  and ${inputs.length - MOST_INPUTS_SHOWN} more`);
  const prefix = `${op.def.name}: `;
  const headline = error.message.startsWith(prefix) ? error.message : prefix + error.message;
  return markBlamed(new StatusError(error.code, [headline, ...lines].join('\n')));
}

/** Says that an error already tells where it arose, so that the ops around that place add nothing. */
export function markBlamed(error: StatusError): StatusError {
  blamed.add(error);
  return error;
}
