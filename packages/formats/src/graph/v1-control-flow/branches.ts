// Gathers the nodes that have conditions into the branches of If nodes.

import {
  type Attrs,
  BOOL,
  constantAttrs,
  funcAttr,
  INT32,
  intAttrs,
  RESOURCE,
  typeAttr,
  typesAttr,
  VARIANT,
} from './attrs.js';
import type { Rewrite } from './rewrite.js';
import {
  become,
  dependenciesOf,
  type Edge,
  getOrAdd,
  nameOf,
  ordered,
  output,
  PARAMETER,
  replaceEdges,
  sinkOf,
  type Vertex,
} from './vertex.js';

/** Whether `to` can read `from` within one If: both test the same predicate, and `to` is on its side or joins it. */
function staysInside(from: Vertex, to: Vertex): boolean {
  const [[source], [target]] = [from.conditions, to.conditions];
  if (source === undefined || target === undefined || source.side === 'both') return false;
  return nameOf(source.predicate) === nameOf(target.predicate) && [source.side, 'both'].includes(target.side);
}

/**
 * One predicate may need several Ifs, as when each layer of a network tests the learning phase. A node's stage counts
 * the Ifs that must come before it, so that nodes of one predicate and stage can share an If and make no cycle.
 */
function assignStages(order: readonly Vertex[]): Map<Vertex, number> {
  const gap = (from: Vertex, to: Vertex): number => Number(from.conditions.length > 0 && !staysInside(from, to));
  const stages = new Map<Vertex, number>();
  for (const current of order) {
    const after = dependenciesOf(current).map((from) => (stages.get(from) as number) + gap(from, current));
    stages.set(
      current,
      after.reduce((a, b) => Math.max(a, b), 0),
    );
  }
  // Constants and the like could run in the first If, but belong in the one that uses them.
  const latest = new Map<Vertex, number>();
  for (const current of order.toReversed()) {
    const side = current.conditions[0]?.side;
    const stage = (side === 0 || side === 1 ? latest : stages).get(current) as number;
    stages.set(current, stage);
    for (const from of dependenciesOf(current)) {
      latest.set(from, Math.min(latest.get(from) ?? Number.POSITIVE_INFINITY, stage - gap(from, current)));
    }
  }
  return stages;
}

/** Collects the nodes of one If. */
class Conditional {
  readonly node: Vertex;
  private readonly members = [new Set<Vertex>(), new Set<Vertex>()];
  private readonly targets = [new Set<Vertex>(), new Set<Vertex>()];
  private readonly exported: Edge[] = [];
  private readonly ports = new Map<string, Edge>();

  constructor(
    private readonly rewrite: Rewrite,
    private readonly first: Vertex,
  ) {
    this.node = rewrite.add(first, 'If');
  }

  add(member: Vertex): void {
    const { side } = member.conditions[0];
    if (side !== 'both') this.members[side].add(member);
  }

  /** How a node outside reads a member's output. */
  export(edge: Edge): Edge {
    const type = edge.from.conditions[0].side === 'both' ? edge.type : undefined;
    return getOrAdd(this.ports, nameOf(edge), () => {
      const typed = { ...edge, type: type ?? this.rewrite.valueTypeOf(edge) };
      return { from: this.node, port: this.exported.push(typed) - 1, type: typed.type };
    });
  }

  /** How a node outside waits for a member. */
  wait(member: Vertex): Vertex {
    const { side } = member.conditions[0];
    if (side !== 'both') this.targets[side].add(member);
    else this.export({ ...output(member), type: this.rewrite.typeOf(member.inputs[0]) });
    return this.node;
  }

  /** Moves the members into functions, and completes the If node. */
  close(): void {
    const { predicate } = this.first.conditions[0];
    const captures = new Map<string, { outer: Edge; parameter: Vertex }>();
    const capture = (outer: Edge): Edge => {
      const type = this.rewrite.typeOf(outer);
      const make = (): { outer: Edge; parameter: Vertex } => ({ outer, parameter: this.rewrite.parameter(type) });
      return output(getOrAdd(captures, `${type} ${nameOf(outer)}`, make).parameter);
    };
    const controls = new Set<Vertex>();
    const sinks = this.members.map((members, side) => {
      const results = this.exported.map((edge) => this.resultOf(edge, side));
      const sink = sinkOf(results, [...this.targets[side]]);
      return { members, sink };
    });
    for (const { members, sink } of sinks) {
      for (const member of [...members, sink]) {
        member.conditions = member.conditions.slice(1);
        replaceEdges(member, (edge) => (members.has(edge.from) ? edge : capture(edge)));
        for (const each of member.controls) if (!members.has(each) && each.op !== PARAMETER) controls.add(each);
        member.controls = member.controls.filter((each) => members.has(each));
      }
    }
    const parameters = [...captures.values()].map(({ parameter }) => parameter);
    const Tout = this.exported.map((edge) => this.rewrite.typeOf(edge));
    const [otherwise, then] = sinks.map(({ sink }, side) => {
      gatherBranches(this.rewrite, sink);
      return funcAttr(this.rewrite.define(side === 0 ? 'else' : 'then', parameters, sink, Tout));
    });
    become(this.node, 'If', [predicate, ...[...captures.values()].map(({ outer }) => outer)], {
      Tcond: typeAttr(BOOL),
      Tin: typesAttr(parameters.map((each) => this.rewrite.typeOf(output(each)))),
      Tout: typesAttr(Tout),
      then_branch: then,
      else_branch: otherwise,
    });
    this.node.controls = [...controls];
  }

  private resultOf(edge: Edge, side: number): Edge {
    const own = edge.from.conditions[0].side;
    if (own === 'both') return edge.from.inputs[side];
    return own === side ? edge : this.standIn(edge, side);
  }

  /** What a branch gives for a tensor of the other. Whatever reads that tensor tests the same predicate first. */
  private standIn(edge: Edge, side: number): Edge {
    const add = (...node: [op: string, inputs: Edge[], attrs: Attrs]): Edge => {
      const made = this.rewrite.add(edge.from, ...node);
      this.members[side].add(made);
      return output(made);
    };
    const type = this.rewrite.typeOf(edge);
    if (type !== RESOURCE && type !== VARIANT) return add('Const', [], constantAttrs(type));
    const any = add('Const', [], intAttrs(-1));
    if (type === RESOURCE) return add('StackV2', [any], { elem_type: typeAttr(INT32) });
    return add('EmptyTensorList', [any, any], { element_dtype: typeAttr(INT32), shape_type: typeAttr(INT32) });
  }
}

/** Afterwards nothing that `sink` needs has a condition. */
export function gatherBranches(rewrite: Rewrite, sink: Vertex): void {
  const order = ordered(sink);
  if (order.every(({ conditions }) => conditions.length === 0)) return;
  const stages = assignStages(order);
  const conditionals = new Map<string, Conditional>();
  const owners = new Map<Vertex, Conditional>();
  for (const current of order) {
    if (current.conditions.length === 0) continue;
    const key = `${stages.get(current)} ${nameOf(current.conditions[0].predicate)}`;
    const owner = getOrAdd(conditionals, key, () => new Conditional(rewrite, current));
    owner.add(current);
    owners.set(current, owner);
  }
  for (const current of order) {
    const foreign = (from: Vertex): Conditional | undefined =>
      owners.get(from) === owners.get(current) ? undefined : owners.get(from);
    replaceEdges(current, (edge) => foreign(edge.from)?.export(edge) ?? edge);
    current.controls = current.controls.map((from) => foreign(from)?.wait(from) ?? from);
  }
  for (const conditional of conditionals.values()) conditional.close();
}
