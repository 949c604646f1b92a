import { INT32, intAttrs, typeAttr } from './attrs.js';
import type { Rewrite } from './rewrite.js';
import { type Condition, type Edge, getOrAdd, nameOf, output } from './vertex.js';

/** Spells the outputs of `_SwitchN`, which freezing makes of a Case, as a binary search on its index. */
export class CaseConditions {
  /** Every _SwitchN of one Case has to test the same predicates. */
  private readonly predicates = new Map<string, Edge>();

  constructor(private readonly rewrite: Rewrite) {}

  /** When `index` picks the output `port` of `count`. An index out of range picks the last. */
  of(index: Edge, port: number, count: number): Condition[] {
    const conditions: Condition[] = [];
    for (let [low, high] = [0, count]; high - low > 1; ) {
      const middle = Math.floor((low + high) / 2);
      conditions.push({ predicate: this.isBelow(index, middle), side: port < middle ? 1 : 0 });
      [low, high] = port < middle ? [low, middle] : [middle, high];
    }
    return conditions;
  }

  /** Whether 0 <= index < limit. */
  private isBelow(index: Edge, limit: number): Edge {
    const constant = (value: number): Edge => output(this.rewrite.add(index.from, 'Const', [], intAttrs(value)));
    const apply = (op: string, ...inputs: Edge[]): Edge => {
      const node = this.rewrite.add(index.from, op, inputs, { T: typeAttr(INT32) });
      node.conditions = index.from.conditions.filter(({ side }) => side !== 'both');
      return output(node);
    };
    return getOrAdd(this.predicates, `${limit} ${nameOf(index)}`, () =>
      apply('LogicalAnd', apply('GreaterEqual', index, constant(0)), apply('Less', index, constant(limit))),
    );
  }
}
