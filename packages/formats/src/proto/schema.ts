// The notation in which messages.ts describes protocol buffers. One table gives both the TypeScript types and the
// layouts that they are decoded and encoded with, so there is no generated code to keep in step.

export interface Scalars {
  double: number;
  float: number;
  int32: number;
  uint32: number;
  fixed32: number;
  int64: bigint;
  uint64: bigint;
  bool: boolean;
  string: string;
  bytes: Uint8Array;
}

/** A field's number, and its type: a scalar, an enum or a message, followed by `[]` if the field repeats. */
export type Field = readonly [number: number, type: string];

/** Fields of which at most one is set. */
export interface Choice {
  readonly oneOf: Readonly<Record<string, Field>>;
}

/** Fields by their names in camelCase. The text format spells them in snake_case. */
export type Fields = Readonly<Record<string, Field | Choice>>;

export interface Schema {
  readonly enums: Readonly<Record<string, Readonly<Record<string, number>>>>;
  readonly messages: Readonly<Record<string, Fields>>;
}

type Value<S extends Schema, Type> = Type extends `${infer Element}[]`
  ? readonly Value<S, Element>[]
  : Type extends keyof Scalars
    ? Scalars[Type]
    : Type extends keyof S['messages']
      ? Decoded<S, Type>
      : number;

type Chosen<S extends Schema, Options extends Choice['oneOf']> =
  | { [Name in keyof Options]: { readonly case: Name; readonly value: Value<S, Options[Name][1]> } }[keyof Options]
  | { readonly case: undefined; readonly value?: undefined };

type Member<S extends Schema, Entry> = Entry extends Choice
  ? Chosen<S, Entry['oneOf']>
  : Entry extends Field
    ? Value<S, Entry[1]> | (Entry[1] extends keyof S['messages'] ? undefined : never)
    : never;

/** An absent message is undefined, an absent list is empty, and an absent scalar is its zero. */
export type Decoded<S extends Schema, Name extends keyof S['messages']> = {
  readonly [Key in keyof S['messages'][Name]]: Member<S, S['messages'][Name][Key]>;
};

/** A message to encode, in which any field may be left out. */
export type Init<T> = T extends Uint8Array | string | number | bigint | boolean | undefined
  ? T
  : { readonly [Key in keyof T]?: Init<T[Key]> };
