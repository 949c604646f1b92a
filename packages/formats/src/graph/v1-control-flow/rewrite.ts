import { type Proto, valueTypeOf } from '../../proto/index.js';
import { type Attrs, attrOf, typeAttr } from './attrs.js';
import { type Functions, locate, type OutputGroup, outputsOf } from './outputs.js';
import { type Edge, nameOf, ordered, output, PARAMETER, type Vertex, vertex } from './vertex.js';

/** Names that are made from made names must not grow without limit. */
const MAX_STEM_LENGTH = 200;

type NodeDef = Proto<'NodeDef'>;

function nodeDefOf({ name, op, attr, inputs, controls }: Vertex): NodeDef {
  const after = [...new Set(controls)].filter((each) => each.op !== PARAMETER).map((each) => `^${each.name}`);
  return { name, op, input: [...inputs.map(nameOf), ...after], device: '', attr };
}

/** The nodes that `sink` needs. In a function too, an input is spelt `node:port`, which the importer accepts. */
export function nodesOf(sink: Vertex): NodeDef[] {
  const needed = ordered(sink).filter((each) => each !== sink && each.op !== PARAMETER);
  return needed.sort((a, b) => a.position - b.position).map(nodeDefOf);
}

function argOf(name: string, type: number): Proto<'ArgDef'> {
  return { name, type, typeAttr: '', numberAttr: '', typeListAttr: '', handleData: [], isRef: false };
}

/** What the passes share: unused names, and the functions made so far. */
export class Rewrite {
  readonly made: Proto<'FunctionDef'>[] = [];
  private count = 0;

  /** `isTaken` knows the names of the nodes. */
  constructor(
    private readonly isTaken: (name: string) => boolean,
    private readonly functions: Functions,
  ) {}

  freshName(stem: string): string {
    for (;;) {
      const name = `${stem}_${this.count++}`;
      if (!this.isTaken(name) && !this.functions.has(name)) return name;
    }
  }

  /** A new node, named after `origin` so that a message about it points to the right part of the model. */
  add(origin: Vertex, op: string, inputs?: readonly Edge[], attrs?: Attrs, controls?: readonly Vertex[]): Vertex {
    const name = this.freshName(`${origin.name.replace(':', '_').slice(0, MAX_STEM_LENGTH)}/${op}`);
    return { ...vertex(name, op, inputs, attrs, controls), position: origin.position };
  }

  parameter(type: number, name = this.freshName('arg')): Vertex {
    return vertex(name, PARAMETER, [], { T: typeAttr(type) });
  }

  outputsOf(node: Pick<Vertex, 'op' | 'attr'>): OutputGroup[] {
    return outputsOf(node, this.functions);
  }

  /** The DataType, which may be a reference type. Zero if the graph does not say. */
  typeOf({ from, port, type }: Edge): number {
    if (type !== undefined) return type;
    if (from.op === PARAMETER) return attrOf(from, 'T', 'type') as number;
    const found = locate(this.outputsOf(from), port);
    return found === undefined ? 0 : found[0].typeAt(found[1]);
  }

  valueTypeOf(edge: Edge): number {
    return valueTypeOf(this.typeOf(edge));
  }

  /** The function that gives what `sink` needs. */
  functionOf(signature: Proto<'OpDef'>, sink: Vertex): Proto<'FunctionDef'> {
    const targets = [...new Set(sink.controls)].filter((each) => each.op !== PARAMETER);
    return {
      signature: { ...signature, controlOutput: targets.map(({ name }) => name) },
      nodeDef: nodesOf(sink),
      ret: signature.outputArg.map(({ name }, index) => ({ key: name, value: nameOf(sink.inputs[index]) })),
      attr: [],
      controlRet: targets.map(({ name }) => ({ key: name, value: name })),
      argAttr: [],
    };
  }

  /** Adds a function to the library, and returns its name. */
  define(role: string, parameters: readonly Vertex[], sink: Vertex, resultTypes: readonly number[]): string {
    const name = this.freshName(`v1_${role}_${this.functions.size}`);
    const inputArg = parameters.map((each) => argOf(each.name, this.typeOf(output(each))));
    const outputArg = resultTypes.map((type) => argOf(this.freshName('result'), type));
    this.made.push(
      this.functionOf(
        { name, inputArg, outputArg, attr: [], description: '', isStateful: true, controlOutput: [] },
        sink,
      ),
    );
    return name;
  }
}
