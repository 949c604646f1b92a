import { type Condition, type Edge, getOrAdd, MAX_NESTING, malformed, nameOf, type Vertex } from './vertex.js';

/** The conditions under which a tensor is alive. Guards form a tree, so equal ones are the same object. */
export class Guard {
  private readonly children = new Map<string, Guard>();
  private readonly sides: ReadonlyMap<string, Condition['side']>;
  /** From the root down to this guard. */
  private readonly path: readonly Guard[];

  constructor(
    readonly conditions: readonly Condition[] = [],
    parent?: Guard,
  ) {
    this.path = [...(parent?.path ?? []), this];
    this.sides = new Map(conditions.map(({ predicate, side }) => [nameOf(predicate), side]));
  }

  sideOf(predicate: Edge): Condition['side'] | undefined {
    return this.sides.get(nameOf(predicate));
  }

  implies({ predicate, side }: Condition): boolean {
    return this.sideOf(predicate) === side;
  }

  /** With one condition more, for the node `at`. Undefined if they cannot all hold. */
  and(condition: Condition, at: Vertex): Guard | undefined {
    const known = this.sideOf(condition.predicate);
    if (known !== undefined) return known === condition.side ? this : undefined;
    if (this.conditions.length === MAX_NESTING) throw malformed(at, `is within over ${MAX_NESTING} conditionals`);
    const key = `${condition.side}${nameOf(condition.predicate)}`;
    return getOrAdd(this.children, key, () => new Guard([...this.conditions, condition], this));
  }

  join(other: Guard, at: Vertex): Guard | undefined {
    if (other.conditions.length > this.conditions.length) return other.join(this, at);
    if (this.path[other.conditions.length] === other) return this;
    return other.conditions.reduce<Guard | undefined>((guard, condition) => guard?.and(condition, at), this);
  }
}
