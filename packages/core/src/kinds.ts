import { invalidArgument } from './status.js';

// Each list is in the order of TensorFlow's numbers.
export const HANDLE_KINDS = ['kGraph', 'kMlir', 'kEager', 'kTfrt', 'kCustomDevice'] as const;
export const CONTEXT_KINDS = ['kGraph', 'kMlir', 'kEager', 'kTfrt', 'kTape', 'kOpHandler'] as const;
export const FUNCTION_KINDS = ['kGraph', 'kMlir'] as const;

/** Which kind of context or device a handle belongs to. */
export type HandleKind = (typeof HANDLE_KINDS)[number];
/** How a context runs or records its ops. */
export type ContextKind = (typeof CONTEXT_KINDS)[number];
/** An operation has the kind of the context that made it. */
export type OperationKind = ContextKind;
/** Which kind of trace made a function. */
export type FunctionKind = (typeof FUNCTION_KINDS)[number];

interface Kinded {
  readonly kind: string;
}

/** A class that can tell its own members from the rest of their family by kind. */
export interface Classof<Family extends Kinded, Member extends Family> {
  readonly name: string;
  classof(value: Family): value is Member;
}

export function isTracingKind(kind: string): boolean {
  return kind === 'kGraph' || kind === 'kMlir';
}

export function isImmediateKind(kind: string): boolean {
  return kind === 'kEager' || kind === 'kTfrt';
}

/** Whether `value` is of the class `type`, by its kind. */
export function isa<Family extends Kinded, Member extends Family>(
  value: NoInfer<Family>,
  type: Classof<Family, Member>,
): value is Member {
  return type.classof(value);
}

/** `value` as the class `type`, or undefined if it is of another kind. */
export function dynCast<Family extends Kinded, Member extends Family>(
  value: NoInfer<Family>,
  type: Classof<Family, Member>,
): Member | undefined {
  return type.classof(value) ? value : undefined;
}

/** `value` as the class `type`. Throws INVALID_ARGUMENT if it is of another kind. */
export function cast<Family extends Kinded, Member extends Family>(
  value: NoInfer<Family>,
  type: Classof<Family, Member>,
): Member {
  if (type.classof(value)) return value;
  throw invalidArgument(`Cannot cast a value of kind ${value.kind} to ${type.name}.`);
}
