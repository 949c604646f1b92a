// Replaces the Switch and Merge nodes of a graph without loops by conditions on the nodes between them.
//
// A Switch makes one of its outputs dead, a node with a dead input is dead, and a Merge passes on whichever input is
// alive. So each tensor is alive under a set of conditions, which is known before the graph runs.

import { unimplemented } from '@haft/core/internal';
import { isReferenceType } from '../../proto/index.js';
import { BOOL, constantAttrs, INT32, intAttrs, STRING, typeAttr, typesAttr } from './attrs.js';
import { CaseConditions } from './case-conditions.js';
import { Guard } from './guards.js';
import type { Rewrite } from './rewrite.js';
import {
  become,
  type Condition,
  type Edge,
  kindOf,
  malformed,
  nameOf,
  ordered,
  output,
  type Vertex,
} from './vertex.js';

/** Where a tensor's value really comes from, and when it is alive. */
interface Live {
  readonly edge: Edge;
  readonly guard: Guard;
}

/** An input of a Merge. */
interface Option extends Live {
  readonly index: number;
}

interface Outputs {
  readonly length: number;
  /** Undefined for one that is always dead. */
  at(port: number): Live | undefined;
}

class SwitchRemover {
  private readonly always = new Guard();
  /** A node that is always dead has no entry. */
  private readonly guards = new Map<Vertex, Guard>();
  /** The outputs of each Switch and Merge. */
  private readonly forwarded = new Map<Vertex, Outputs>();
  /** What each Identity copies, so that copies of a predicate count as one. */
  private readonly originals = new Map<Vertex, Edge>();

  private readonly cases: CaseConditions;

  constructor(private readonly rewrite: Rewrite) {
    this.cases = new CaseConditions(rewrite);
  }

  visit(current: Vertex): void {
    const kind = kindOf(current);
    const inputs = current.inputs.map((edge) => this.read(edge));
    const guards = [...inputs.map((input) => input?.guard), ...current.controls.map((each) => this.guards.get(each))];
    // An input that is bypassed still has to come first.
    const bypassed = current.inputs.map(({ from }) => from).filter((from) => this.forwarded.has(from));
    current.controls = [...current.controls, ...bypassed].filter((each) => this.guards.has(each));
    if (kind === 'Merge') {
      this.visitMerge(current, inputs);
      return;
    }
    const guard = kind === 'ControlTrigger' ? this.always : this.joinAll(guards, current);
    if (guard === undefined) return;
    this.place(current, guard);
    current.inputs = (inputs as Live[]).map(({ edge }) => edge);
    if (kind === 'Switch' || kind === '_SwitchN') this.visitSwitch(current, guard);
    else if (kind === 'ControlTrigger') become(current, 'NoOp', []);
    else if (kind === 'Identity' && !isReferenceType(this.rewrite.typeOf(current.inputs[0]))) {
      this.originals.set(current, this.originalOf(current.inputs[0]));
    }
  }

  finish(sink: Vertex): void {
    sink.controls = sink.controls.filter((each) => this.guards.has(each));
    sink.inputs = sink.inputs.map((result) => {
      const live = this.read(result);
      if (live === undefined)
        throw malformed(result.from, `never gives output ${result.port}: its branch is not taken`);
      if (live.guard === this.always && !this.forwarded.has(result.from)) return result;
      const edge = this.checked(result, live, this.always);
      edge.from.controls = [...edge.from.controls, result.from];
      return edge;
    });
  }

  private read(edge: Edge): Live | undefined {
    const outputs = this.forwarded.get(edge.from);
    if (outputs !== undefined) {
      if (edge.port >= outputs.length) throw malformed(edge.from, `has no output ${edge.port}`);
      return outputs.at(edge.port);
    }
    const guard = this.guards.get(edge.from);
    return guard && { edge, guard };
  }

  private joinAll(guards: readonly (Guard | undefined)[], at: Vertex): Guard | undefined {
    return guards.reduce((joined, guard) => guard && joined?.join(guard, at), this.always);
  }

  private place(target: Vertex, guard: Guard): Vertex {
    this.guards.set(target, guard);
    target.conditions = guard.conditions;
    return target;
  }

  private originalOf(edge: Edge): Edge {
    return this.originals.get(edge.from) ?? edge;
  }

  private visitSwitch(current: Vertex, guard: Guard): void {
    const [data, test] = current.inputs;
    const edge = { ...data, type: this.rewrite.typeOf(output(current)) };
    const predicate = this.originalOf(test);
    const { truth } = predicate.from;
    const original = { ...current };
    const isCase = current.op === '_SwitchN';
    const length = isCase ? this.rewrite.outputsOf(current)[0].count : 2;
    const at = (port: number): Live | undefined => {
      if (truth !== undefined) return Number(truth) === port ? { edge, guard } : undefined;
      const conditions = isCase ? this.cases.of(predicate, port, length) : [{ predicate, side: port as 0 | 1 }];
      const narrowed = conditions.reduce<Guard | undefined>((outer, each) => outer?.and(each, original), guard);
      return narrowed && { edge, guard: narrowed };
    };
    this.forwarded.set(current, { length, at });
    current.controls = [...current.controls, data.from, test.from];
    become(current, 'NoOp', []);
  }

  private visitMerge(current: Vertex, inputs: readonly (Live | undefined)[]): void {
    const options = inputs.flatMap((input, index) => (input ? [{ ...input, index }] : []));
    if (options.length === 0) return;
    const shared = options[0].guard.conditions.filter((each) => options.every(({ guard }) => guard.implies(each)));
    const guard = shared.reduce((outer, condition) => outer.and(condition, current) as Guard, this.always);
    const type = this.rewrite.typeOf(output(current));
    const outputs = this.choose(current, type, options, guard).map((edge) => ({ edge, guard }));
    this.forwarded.set(this.place(current, guard), outputs);
    current.controls = [...current.controls, outputs[0].edge.from];
    become(current, 'NoOp', []);
  }

  /** The value and the index of the option that is alive, given that `guard` holds. */
  private choose(merge: Vertex, type: number, options: readonly Option[], guard: Guard): Edge[] {
    // Where several are alive at once, TensorFlow may take any.
    const certain = options.find((option) => option.guard.conditions.every((each) => guard.implies(each)));
    if (certain !== undefined || options.length === 1) {
      const { edge, index } = certain ?? options[0];
      const value = certain ? { ...edge, type } : this.checked(output(merge), options[0], guard);
      return [value, output(this.place(this.rewrite.add(merge, 'Const', [], intAttrs(index)), guard))];
    }
    const splits = ({ predicate, side }: Condition): boolean =>
      options.every((option) => option.guard.sideOf(predicate) !== undefined) &&
      options.some((option) => option.guard.sideOf(predicate) !== side);
    const predicate = options[0].guard.conditions.find(splits)?.predicate;
    if (predicate === undefined) {
      throw unimplemented(`the ${merge.op} '${merge.name}' joins tensors that are not sides of a conditional.`);
    }
    const sides = ([0, 1] as const).map((side) => {
      const remaining = options.filter((option) => option.guard.implies({ predicate, side }));
      return this.choose(merge, type, remaining, guard.and({ predicate, side }, merge) as Guard);
    });
    return [type, INT32].map((each, port) => {
      const choice = this.rewrite.add(merge, 'Merge', [sides[0][port], sides[1][port]]);
      choice.conditions = [...guard.conditions, { predicate, side: 'both' }];
      return { from: choice, port: 0, type: each };
    });
  }

  /** The value of `origin`, for use wherever `guard` holds. If it is dead there, the run fails. */
  private checked(origin: Edge, live: Live, guard: Guard): Edge {
    const open = live.guard.conditions.filter((each) => !guard.implies(each));
    const conditions = [...guard.conditions, ...open];
    const checks = open.map((_, index) => this.failure(origin, conditions, guard.conditions.length + index));
    const T = typeAttr(this.rewrite.valueTypeOf(live.edge));
    return output(this.place(this.rewrite.add(origin.from, 'Identity', [live.edge], { T }, checks), guard));
  }

  /** A node that fails when the condition at `depth` is the first that does not hold. */
  private failure(result: Edge, conditions: readonly Condition[], depth: number): Vertex {
    const message = `the tensor '${nameOf(result)}' has no value in this run: its branch was not taken.`;
    const text = constantAttrs(STRING, { stringVal: [new TextEncoder().encode(message)] });
    const inputs = [constantAttrs(BOOL), text].map((attrs) =>
      output(this.rewrite.add(result.from, 'Const', [], attrs)),
    );
    const check = this.rewrite.add(result.from, 'Assert', inputs, { T: typesAttr([STRING]) });
    const { predicate, side } = conditions[depth];
    check.conditions = [...conditions.slice(0, depth), { predicate, side: side === 0 ? 1 : 0 }];
    return check;
  }
}

/** Afterwards the only Merge nodes are choices between two tensors, whose last condition is for `both` sides. */
export function removeSwitches(rewrite: Rewrite, sink: Vertex): void {
  const remover = new SwitchRemover(rewrite);
  for (const current of ordered(sink)) {
    if (current !== sink) remover.visit(current);
  }
  remover.finish(sink);
}
