import type { NodeOf, Primitive } from '@haft/compiler';
import type { Value } from '../text/block.js';
import type { Hlo } from '../text/hlo.js';

/** Spells a primitive in StableHLO. Its result has elements, though its operands may have none. */
export type Translation<P extends Primitive> = (h: Hlo, operands: readonly Value[], node: NodeOf<P>) => Value;

export type Translations<P extends Primitive> = { readonly [Each in P]: Translation<Each> };
