// The declarations of TensorFlow's ops. A graph needs them even for ops that Haft cannot run, as a model may hold some
// that it never uses.

import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { StatusError } from '@haft/core';
import { invalidArgument, isDType } from '@haft/core/internal';
import {
  attrProto,
  createProto,
  dataTypeOf,
  type Init,
  type Proto,
  referenceTo,
  translate,
} from '@haft/formats/internal';
import { MAX_LIST_LENGTH, type OpDef } from '@haft/ops/internal';
import { type AttrKind, parseKind } from '../attr-kinds.js';
import { type Attr, type AttrMap, valuesOf } from './attrs.js';

export type Declaration = Proto<'OpDef'>;
export type Argument = Proto<'ArgDef'>;

/** An entry of op-defs.json. An attribute is its kind, and then its default if it has one. */
interface Recorded extends Pick<OpDef, 'inputs' | 'outputs'> {
  readonly attrs: Readonly<Record<string, readonly [string, unknown?]>>;
}

/** The recording has only the ops that Python can call. Freezing a graph also leaves this one. */
const INTERNAL_OPS: Readonly<Record<string, Recorded>> = {
  _SwitchN: {
    inputs: { data: 'T', output_index: 'int32' },
    outputs: { outputs: { type: 'T', count: 'num_outs' } },
    attrs: { num_outs: ['int'], T: ['type'] },
  },
};

let recorded: ReadonlyMap<string, Recorded> | undefined;
const declarations = new Map<string, Declaration>();

function recordedOps(): ReadonlyMap<string, Recorded> {
  const file = new URL('../op-defs.json.gz', import.meta.url);
  recorded ??= new Map(Object.entries({ ...JSON.parse(gunzipSync(readFileSync(file)).toString()), ...INTERNAL_OPS }));
  return recorded;
}

export function declaredOpNames(): string[] {
  return [...recordedOps().keys()];
}

function declareArgument([name, arg]: [string, OpDef['inputs'][string]]): Init<Argument> {
  if (typeof arg !== 'string' && 'types' in arg) return { name, typeListAttr: arg.types };
  const [type, numberAttr] = typeof arg === 'string' ? [arg, ''] : [arg.type, arg.count];
  return isDType(type) ? { name, numberAttr, type: dataTypeOf(type) } : { name, numberAttr, typeAttr: type };
}

/** JSON spells an infinity as text, and does not record the few defaults that are tensors or no dtype at all. */
function declareDefault(kind: string, value: unknown): Init<Attr> | undefined {
  if (value === undefined || kind === 'tensor' || (kind === 'type' && !isDType(value))) return undefined;
  return attrProto(kind, kind === 'float' ? Number(String(value).replace('inf', 'Infinity')) : value);
}

function declare(name: string, { inputs, outputs, attrs }: Recorded): Declaration {
  const { kind, def } = translate(name) ?? {};
  const yieldsReference = name.startsWith('Ref') || kind === 'update' || kind === 'resource' || kind === 'temporary';
  const declareOutput = (entry: [string, OpDef['outputs'][string]], index: number): Init<Argument> => ({
    ...declareArgument(entry),
    isRef: yieldsReference && index === 0 && entry[1] !== 'resource',
  });
  return createProto('OpDef', {
    name,
    inputArg: Object.entries(inputs).map(declareArgument),
    outputArg: Object.entries(outputs).map(declareOutput),
    attr: Object.entries(attrs).map(([key, [type, value]]) => ({
      name: key,
      type,
      defaultValue: declareDefault(type, value),
    })),
    isStateful: def?.isStateful === true || kind === 'file' || /^(StatefulPartitionedCall|If|Case|While)$/.test(name),
  });
}

/** Undefined if TensorFlow has no op of this name. */
export function findDeclaration(name: string): Declaration | undefined {
  const op = declarations.has(name) ? undefined : recordedOps().get(name);
  if (op !== undefined) declarations.set(name, declare(name, op));
  return declarations.get(name);
}

/** Fills in defaults, and throws if an attribute is of another kind than it is declared with. */
export function completeAttrs(declaration: Declaration, given: Iterable<readonly [string, Attr]>): Map<string, Attr> {
  const attrs = new Map(given);
  for (const { name, type, defaultValue } of declaration.attr) {
    const attr = attrs.get(name) ?? defaultValue;
    if (attr === undefined) continue;
    attrs.set(name, attr);
    const { kind, isList } = parseKind(type);
    if (attr.value.case !== 'placeholder') valuesOf(attr, kind, isList, `${declaration.name}: attribute ${name}`);
  }
  return attrs;
}

export function missingAttr(op: string, name: string): StatusError {
  return new StatusError('NOT_FOUND', `${op}: attribute ${name} is required.`);
}

function required(op: string, attrs: AttrMap, name: string, kind: AttrKind, isList = false): readonly unknown[] {
  const attr = attrs.get(name);
  if (attr === undefined) throw missingAttr(op, name);
  return valuesOf(attr, kind, isList, `${op}: attribute ${name}`);
}

/** How many tensors an input or output stands for. */
export function lengthOf(op: string, { typeListAttr, numberAttr }: Argument, attrs: AttrMap): number {
  if (typeListAttr !== '') return required(op, attrs, typeListAttr, 'type', true).length;
  const length = numberAttr === '' ? 1 : Number(required(op, attrs, numberAttr, 'int')[0]);
  if (length >= 0 && length <= MAX_LIST_LENGTH) return length;
  throw invalidArgument(`${op}: attribute ${numberAttr} is ${length}, but must be from 0 to ${MAX_LIST_LENGTH}.`);
}

export function lengthByName(declaration: Declaration, attrs: AttrMap, isOutput: boolean, name: string): number {
  const arg = (isOutput ? declaration.outputArg : declaration.inputArg).find((each) => each.name === name);
  if (arg === undefined)
    throw invalidArgument(`${declaration.name} has no ${isOutput ? 'output' : 'input'} '${name}'.`);
  return lengthOf(declaration.name, arg, attrs);
}

/** The DataType of each tensor that the inputs or outputs stand for. */
export function typesOf(op: string, args: readonly Argument[], attrs: AttrMap): number[] {
  return args.flatMap((arg) => {
    if (arg.typeListAttr !== '') return required(op, attrs, arg.typeListAttr, 'type', true) as number[];
    const type = arg.typeAttr === '' ? arg.type : (required(op, attrs, arg.typeAttr, 'type')[0] as number);
    return new Array<number>(lengthOf(op, arg, attrs)).fill(arg.isRef ? referenceTo(type) : type);
  });
}
