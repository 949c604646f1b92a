import type { AbstractFunction } from './function.js';
import type { HostTensor } from './host-tensor.js';

/** A function by the name under which it is registered, with the attributes to call it with. */
export interface FunctionReference {
  readonly name: string;
  readonly attrs: Attrs;
}

/**
 * A type is a dtype's name. A shape is a list of sizes, in which -1 or `null` is free, or `null` for an unknown rank.
 * A function is the function itself, or a reference to a registered one.
 */
export type AttrValue =
  string | number | bigint | boolean | null | HostTensor | AbstractFunction | FunctionReference | readonly AttrValue[];

/** Attributes by TensorFlow's names. One that is `undefined` is not set. */
export type Attrs = Readonly<Record<string, AttrValue | undefined>>;

export const NO_ATTRS: Attrs = Object.freeze({});
