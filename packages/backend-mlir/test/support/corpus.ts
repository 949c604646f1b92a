import { toStableHlo } from '@haft/backend-mlir';
import { findOp } from '@haft/ops/internal';
import { toTensor } from '../../../haft/test/support/corpus.js';
import { casesOf, opsOfTier } from '../../../haft/test/support/corpus-functions.js';

/** A case's inputs are arguments of the module, but for those that settle a shape, which have to be constants. */
function translateCase({ fn, args }) {
  const fixed = new Map();
  for (;;) {
    const free = [...args.keys()].filter((index) => !fixed.has(index));
    const call = (...given) => fn(...args.map((_, index) => fixed.get(index) ?? given[free.indexOf(index)]));
    const passed = free.map((index) => args[index]);
    try {
      return { module: toStableHlo(call, passed), passed };
    } catch (error) {
      const index = free[/from the value of argument (\d+)/.exec(error.message)?.[1]];
      if (index === undefined) throw error;
      fixed.set(index, toTensor(args[index], undefined));
    }
  }
}

export function numericOps(tier: number): string[] {
  return opsOfTier(tier).filter((op) => findOp(op).lower !== undefined);
}

/** The op's cases that have no strings, each with its `module` and the arguments that are `passed` to that. */
export function translatedCases(op: string) {
  const isNumeric = ({ args, expected }) => [...args, ...expected].every(({ dtype }) => dtype !== 'string');
  return casesOf(op)
    .filter(isNumeric)
    .map((each) => ({ ...each, ...translateCase(each) }));
}
