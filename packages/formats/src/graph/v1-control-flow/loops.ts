// Replaces each frame of Enter, Merge, Switch, NextIteration and Exit nodes by a While node.

import { unimplemented } from '@haft/core/internal';
import { translate } from '../op-kinds.js';
import { attrOf, BOOL, funcAttr, typeAttr, typesAttr } from './attrs.js';
import { gatherBranches } from './branches.js';
import type { Rewrite } from './rewrite.js';
import { removeSwitches } from './switches.js';
import {
  become,
  dependenciesOf,
  type Edge,
  getOrAdd,
  isBackEdge,
  kindOf,
  MAX_NESTING,
  malformed,
  ordered,
  output,
  PARAMETER,
  sinkOf,
  type Vertex,
} from './vertex.js';

interface Frame {
  readonly parent: Frame | undefined;
  readonly depth: number;
  readonly children: Map<string, Frame>;
  /** With its Enter and Exit nodes. */
  readonly members: Vertex[];
}

/** Every loop, each after those within it. */
function findFrames(sink: Vertex): Frame[] {
  const root: Frame = { parent: undefined, depth: 0, children: new Map(), members: [] };
  const loops: Frame[] = [];
  /** The frame that each node's outputs are in. */
  const frames = new Map<Vertex, Frame | undefined>();
  const enter = (parent: Frame, at: Vertex): Frame => {
    if (parent.depth === MAX_NESTING) throw malformed(at, `is within over ${MAX_NESTING} loops`);
    return getOrAdd(parent.children, String(attrOf(at, 'frame_name', 's')), () => {
      loops.push({ parent, depth: parent.depth + 1, children: new Map(), members: [] });
      return loops[loops.length - 1];
    });
  };
  for (const current of ordered(sink)) {
    const sources = dependenciesOf(current).filter((from) => !isBackEdge(current, from));
    const outer = current === sink || sources.length === 0 ? root : (frames.get(sources[0]) as Frame);
    const stranger = sources.find((from) => frames.get(from) !== outer);
    if (stranger !== undefined) {
      throw current === sink
        ? malformed(stranger, 'is inside a loop, so it cannot be fetched')
        : malformed(current, `has inputs from different loops: '${sources[0].name}' and '${stranger.name}'`);
    }
    const kind = kindOf(current);
    if (outer === root && ['Exit', 'LoopCond', 'NextIteration'].includes(kind))
      throw malformed(current, 'is in no loop');
    const returning = current.inputs.find(({ from }) => kindOf(from) === 'NextIteration');
    if (returning && (kind !== 'Merge' || outer === root)) throw malformed(returning.from, "must feed a loop's Merge");
    const frame = kind === 'Enter' ? enter(outer, current) : outer;
    frame.members.push(current);
    frames.set(current, kind === 'Exit' ? frame.parent : frame);
  }
  return loops.reverse();
}

/** A value that the While node carries. One that comes from a constant Enter has no `next`. */
interface Carried {
  readonly enter: Vertex;
  /** The node that stands for it inside the loop. */
  readonly inner: Vertex;
  readonly next?: Vertex;
}

function carriedBy(members: readonly Vertex[]): Carried[] {
  const own = new Set(members);
  const isConstant = (enter: Vertex): boolean => attrOf(enter, 'is_constant', 'b') === true;
  const isStart = (each: Vertex): boolean => kindOf(each) === 'Enter' && !isConstant(each);
  return members.flatMap((inner): Carried[] => {
    if (kindOf(inner) === 'Enter') return isConstant(inner) ? [{ enter: inner, inner }] : [];
    if (kindOf(inner) !== 'Merge') return [];
    const sources = inner.inputs.map(({ from }) => from);
    const enter = sources.find(isStart);
    const next = sources.find((from) => isBackEdge(inner, from));
    if (enter === undefined && next === undefined) return [];
    if (enter === undefined || next === undefined || sources.length !== 2 || !own.has(next)) {
      throw malformed(inner, 'should be a Merge of one Enter and one NextIteration of the same loop');
    }
    return [{ enter, inner, next }];
  });
}

/** Copies what `sink` needs, because the condition and the body may share nodes, and each is then changed. */
function copyOf(sink: Vertex): Vertex {
  const copies = new Map<Vertex, Vertex>();
  const copied = (from: Vertex): Vertex => copies.get(from) as Vertex;
  for (const current of ordered(sink)) {
    const inputs = current.inputs.map((edge) => ({ ...edge, from: copied(edge.from) }));
    copies.set(current, { ...current, inputs, controls: current.controls.map(copied) });
  }
  return copied(sink);
}

class Loop {
  private readonly carried: readonly Carried[];
  private readonly test: Vertex;
  private readonly switches: ReadonlySet<Vertex>;
  private readonly exits: readonly Vertex[];
  /** What each Identity copies. */
  private readonly originals = new Map<Vertex, Edge>();

  constructor(
    private readonly rewrite: Rewrite,
    private readonly members: readonly Vertex[],
  ) {
    const ofKind = (kind: string): Vertex[] => members.filter((each) => kindOf(each) === kind);
    const tests = ofKind('LoopCond');
    if (tests.length !== 1) throw malformed(members[0], `starts a loop with ${tests.length} LoopCond nodes, not one`);
    [this.test] = tests;
    for (const copy of ofKind('Identity')) this.originals.set(copy, this.originalOf(copy.inputs[0]));
    this.switches = new Set(ofKind('Switch').filter(({ inputs }) => this.originalOf(inputs[1]).from === this.test));
    this.exits = ofKind('Exit');
    this.carried = carriedBy(members);
  }

  replace(): void {
    const { rewrite, carried, test } = this;
    const types = carried.map(({ inner }) => rewrite.typeOf(output(inner)));
    const inputs = carried.map(({ enter }) => ({ ...enter.inputs[0], type: rewrite.typeOf(output(enter)) }));
    const node = rewrite.add(test, 'While', inputs, {}, [...new Set(carried.flatMap(({ enter }) => enter.controls))]);
    const ports = new Map(carried.map(({ inner }, port) => [inner, port]));
    const merges = carried.flatMap(({ inner, next }) => (next ? [inner] : []));
    const everyTest = [...merges, ...this.exits].flatMap(({ controls }) => controls);
    for (const exit of this.exits) {
      const port = this.portOf(exit, ports);
      const T = typeAttr(rewrite.valueTypeOf(output(exit)));
      become(exit, exit.op === 'RefExit' ? 'RefIdentity' : 'Identity', [{ from: node, port, type: types[port] }], {
        T,
      });
      exit.controls = [];
    }
    const parameters = carried.map(({ inner }, port) => Object.assign(inner, rewrite.parameter(types[port])));
    become(test, 'Identity', test.inputs, { T: typeAttr(BOOL) });
    const cond = sinkOf(
      [output(test)],
      everyTest.filter((each) => !this.switches.has(each)),
    );
    const tested = new Set(ordered(cond));
    for (const each of tested) this.check(each);
    const body = this.bodyAfter(tested);
    const define = (role: string, sink: Vertex, results: readonly number[]): string => {
      const own = copyOf(sink);
      removeSwitches(rewrite, own);
      gatherBranches(rewrite, own);
      return rewrite.define(role, parameters, own, results);
    };
    become(node, 'While', inputs, {
      T: typesAttr(types),
      cond: funcAttr(define('cond', cond, [BOOL])),
      body: funcAttr(define('body', body, types)),
    });
  }

  private originalOf(edge: Edge): Edge {
    return this.originals.get(edge.from) ?? edge;
  }

  private check(current: Vertex): void {
    if (kindOf(current) === 'Enter') throw malformed(current, 'is not constant, so it must feed only a Merge');
    if (kindOf(current) === 'Switch' && this.switches.has(current)) {
      throw malformed(current, "is needed by its own loop's condition");
    }
    if (current.inputs.some(({ from, port }) => from.op === PARAMETER && port > 0)) {
      throw malformed(current, "reads a second output of a loop's Enter or Merge");
    }
  }

  private portOf(exit: Vertex, ports: ReadonlyMap<Vertex, number>): number {
    const { from, port } = this.originalOf(exit.inputs[0]);
    const value = this.switches.has(from) && port === 0 ? this.originalOf(from.inputs[0]) : undefined;
    const found = value?.port === 0 ? ports.get(value.from) : undefined;
    if (found === undefined) throw malformed(exit, "should take the false output of a loop variable's Switch");
    return found;
  }

  /** The body's sink. `tested` holds the nodes of the condition, which have run by then. */
  private bodyAfter(tested: ReadonlySet<Vertex>): Vertex {
    const forward = (each: Vertex): void => {
      const op = each.op.startsWith('Ref') ? 'RefIdentity' : 'Identity';
      become(each, op, each.inputs.slice(0, 1), { T: typeAttr(this.rewrite.valueTypeOf(output(each))) });
    };
    for (const each of this.switches) forward(each);
    for (const each of this.members) if (kindOf(each) === 'NextIteration') forward(each);
    const sink = sinkOf(this.carried.map(({ inner, next }) => output(next ?? inner)));
    for (const current of ordered(sink)) {
      if (!tested.has(current)) current.controls = current.controls.filter((from) => !tested.has(from));
    }
    for (const current of ordered(sink)) {
      if (tested.has(current) && translate(current.op)?.def?.isStateful && current.op !== 'ReadVariableOp') {
        throw unimplemented(`the ${current.op} '${current.name}' has state, and is in both parts of a loop.`);
      }
      this.check(current);
      current.inputs = current.inputs.map((edge) => {
        if (!this.switches.has(edge.from)) return edge;
        if (edge.port !== 1)
          throw malformed(current, `is in a loop's body, but reads '${edge.from.name}:${edge.port}'`);
        return output(edge.from);
      });
    }
    return sink;
  }
}

export function replaceLoops(rewrite: Rewrite, sink: Vertex): void {
  for (const { members } of findFrames(sink)) new Loop(rewrite, members).replace();
}
