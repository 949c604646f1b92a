import type { Node, Primitive } from '@haft/compiler';
import type { Value } from '../text/block.js';
import type { Hlo } from '../text/hlo.js';
import { ELEMENTWISE } from './elementwise.js';
import { FACTORISATIONS } from './factorise.js';
import { INDEXING } from './indexing.js';
import { MOVES } from './move.js';
import { philox } from './philox.js';
import { POOLS } from './pool.js';
import { PRODUCTS } from './products.js';
import { REDUCTIONS } from './reduce.js';
import { SPECTRAL } from './spectral.js';
import type { Translation, Translations } from './translation.js';

/** An `input` stands for a value that is already there. StableHLO cannot fail, so nothing ever asks for a `check`. */
const TRANSLATIONS: Translations<Exclude<Primitive, 'input' | 'check'>> = {
  ...ELEMENTWISE,
  ...MOVES,
  ...INDEXING,
  ...REDUCTIONS,
  ...PRODUCTS,
  ...POOLS,
  ...FACTORISATIONS,
  ...SPECTRAL,
  philox,
};

export function translate(h: Hlo, node: Node, operands: readonly Value[]): Value {
  const translation = TRANSLATIONS[node.primitive as keyof typeof TRANSLATIONS] as Translation<Primitive>;
  return translation(h, operands, node);
}
