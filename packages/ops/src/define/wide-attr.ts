// Integer attributes that use all 64 bits, such as the keys of hashes, and so are kept as bigints.

import type { AttrSpec } from './attr.js';

export function wideInt(min = -(2n ** 63n)): AttrSpec<bigint> {
  const parse = (value: unknown): bigint | undefined => {
    const wide = Number.isInteger(value) ? BigInt(value as number) : value;
    return typeof wide === 'bigint' && wide >= min && wide < 2n ** 64n ? wide : undefined;
  };
  return { kind: 'int', expected: min < 0n ? 'a 64-bit integer' : `an integer of at least ${min}`, parse };
}

export function wideInts(): AttrSpec<readonly bigint[]> {
  const element = wideInt();
  return {
    kind: 'list(int)',
    expected: 'a list of 64-bit integers',
    parse(value, findFunction) {
      const parsed = Array.isArray(value) ? Array.from(value, (each) => element.parse(each, findFunction)) : undefined;
      return parsed?.includes(undefined) ? undefined : (parsed as bigint[] | undefined);
    },
  };
}
