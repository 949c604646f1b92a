// What the importer does with each op. Those that mean something only in a file are not in the op table.

import { findOp, type OpDef } from '@haft/ops/internal';

export type OpKind =
  | 'plain'
  | 'constant'
  | 'placeholder'
  | 'identity'
  | 'call'
  | 'branch'
  | 'loop'
  /** Makes a variable or table that outlives the run. */
  | 'resource'
  /** Makes, or gives the last value of, a reference variable that lasts for one run. */
  | 'temporary'
  | 'snapshot'
  /** Changes a reference variable, and passes the reference on. */
  | 'update'
  /** Reads a file, which only a SavedModel may do, and only while it loads. */
  | 'file';

export interface Translation {
  readonly kind: OpKind;
  /** The op of the table that does the work. */
  readonly def?: OpDef;
}

const WITHOUT_OP: ReadonlyMap<string, OpKind> = new Map([
  ['Const', 'constant'],
  ['HostConst', 'constant'],
  ['Placeholder', 'placeholder'],
  ['PlaceholderV2', 'placeholder'],
  ['PlaceholderWithDefault', 'identity'],
  ['Identity', 'identity'],
  ['RefIdentity', 'identity'],
  ['DestroyTemporaryVariable', 'snapshot'],
  ['PartitionedCall', 'call'],
  ['StatefulPartitionedCall', 'call'],
  ['Restore', 'file'],
  ['RestoreSlice', 'file'],
  ['RestoreV2', 'file'],
  ['InitializeTableFromTextFile', 'file'],
  ['InitializeTableFromTextFileV2', 'file'],
]);

/** The first pattern that matches gives the kind, and a replacement that spells the op for resources. */
const RULES: readonly (readonly [pattern: RegExp, kind: OpKind, replacement: string])[] = [
  [/^(Stateless)?(If|Case)$/, 'branch', '$&'],
  [/^(Stateless)?While$/, 'loop', '$&'],
  [/^(VarHandleOp|Variable|VariableV2)$/, 'resource', 'VarHandleOp'],
  [/^TemporaryVariable$/, 'temporary', 'VarHandleOp'],
  [/^((?:Mutable|MutableDense)?HashTable(?:OfTensors)?)(V2)?$/, 'resource', '$1V2'],
  [/^(InitializeTable|LookupTable(Find|Size|Insert|Import|Export))$/, 'plain', '$&V2'],
  [/^IsVariableInitialized$/, 'plain', 'VarIsInitializedOp'],
  [/^CountUpTo$/, 'plain', 'Resource$&'],
  [/^Assign(Add|Sub)?$/, 'update', '$&VariableOp'],
  [/^(Scatter(Nd)?(Update|Add|Sub|Mul|Div|Min|Max)|(Sparse)?Apply\w+|StridedSliceAssign)$/, 'update', 'Resource$&'],
];

/** Holds only ops that exist, so a file cannot make it grow. */
const translations = new Map<string, Translation>();

function lookUp(op: string): Translation | undefined {
  const kind = WITHOUT_OP.get(op);
  if (kind !== undefined) return { kind };
  const rule = RULES.find(([pattern]) => pattern.test(op));
  const def = findOp(rule ? op.replace(rule[0], rule[2]) : op);
  return def && { kind: rule?.[1] ?? 'plain', def };
}

/** Undefined if Haft lacks the op. */
export function translate(op: string): Translation | undefined {
  const translation = translations.get(op) ?? lookUp(op);
  if (translation !== undefined) translations.set(op, translation);
  return translation;
}
