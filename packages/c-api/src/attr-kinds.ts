/** TensorFlow's names for the kinds of attribute. Each one's TF_AttrType is its position. */
export const ATTR_KINDS = ['string', 'int', 'float', 'bool', 'type', 'shape', 'tensor', 'placeholder', 'func'] as const;

export type AttrKind = (typeof ATTR_KINDS)[number];

/** Takes apart a declared kind, such as `list(int)`. */
export function parseKind(declared: string): { readonly kind: AttrKind; readonly isList: boolean } {
  const element = /^list\((\w+)\)$/.exec(declared)?.[1];
  return { kind: (element ?? declared) as AttrKind, isList: element !== undefined };
}
