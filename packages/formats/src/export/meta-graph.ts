// A SavedModel says everything twice: as a graph for sessions, and as objects for `tf.saved_model.load`.

import { dataTypeOf, type Init, type Proto, shapeProtoOf } from '../proto/index.js';
import { INIT_SIGNATURE } from '../saved-model/meta-graph.js';
import type { BoundFunction, NamedSpec } from './bound-function.js';
import type { Capture, CapturedTable, Captures } from './captures.js';
import { someOp } from './effects.js';
import { Library } from './library.js';
import { attrProto, GRAPH_VERSIONS, NodeList, toEntries } from './nodes.js';
import { ObjectGraph } from './object-graph.js';
import { addSaver } from './saver.js';
import { tableInitializer, tableOp } from './tables.js';

type SignatureDef = Init<Proto<'SignatureDef'>>;

const TABLE_WRITES = /^LookupTable(Insert|Remove|Import)V2$/;

function tensorInfos(specs: readonly NamedSpec[], tensorAt: (index: number) => string): SignatureDef['inputs'] {
  return specs.map(({ name, dtype, shape }, index) => ({
    key: name,
    value: {
      encoding: { case: 'name', value: tensorAt(index) },
      dtype: dataTypeOf(dtype),
      tensorShape: shapeProtoOf(shape),
    },
  }));
}

class MetaGraphWriter {
  readonly list = new NodeList();
  readonly library = new Library();
  readonly objects = new ObjectGraph();
  /** The calls that fill the tables. */
  readonly initializers: string[] = [];
  readonly #nodes = new Map<Capture, string>();

  constructor(private readonly mayChangeTables: boolean) {}

  nodeOf(capture: Capture): string {
    return this.#nodes.get(capture) as string;
  }

  addCapture(capture: Capture): void {
    if (capture.kind === 'table') {
      this.#addTable(capture);
    } else if (capture.kind === 'constant') {
      this.#register(capture, this.list.constant('Const', capture.value.resolve()));
    } else {
      const attrs = {
        dtype: attrProto('type', capture.type.dtype),
        shape: attrProto('shape', capture.type.shape),
        shared_name: attrProto('string', capture.name),
      };
      this.#register(capture, this.list.add(capture.name, 'VarHandleOp', [], attrs));
    }
  }

  addSignature(name: string, bound: BoundFunction): { definition: SignatureDef; id: number } {
    const feeds = bound.inputs.map((input) => this.list.placeholder(`${name}_${input.name}`, input.dtype, input.shape));
    const call = this.#call(bound, feeds);
    const definition = {
      inputs: tensorInfos(bound.inputs, (index) => `${feeds[index]}:0`),
      outputs: tensorInfos(bound.outputs, (index) => `${call}:${index}`),
      methodName: 'tensorflow/serving/predict',
    };
    return { definition, id: this.objects.addFunction(this.library.add(bound.fn), bound) };
  }

  #register(capture: Capture, node: string): number {
    this.#nodes.set(capture, node);
    return this.objects.addCapture(capture, node);
  }

  #call({ fn, captures }: BoundFunction, feeds: readonly string[]): string {
    const op = fn.isStateful ? 'StatefulPartitionedCall' : 'PartitionedCall';
    const [Tin, Tout] = [fn.inputs, fn.outputs].map((specs) => specs.map((spec) => spec.dtype));
    return this.list.add(op, op, [...feeds, ...captures.map((capture) => this.nodeOf(capture))], {
      Tin: attrProto('list(type)', Tin),
      Tout: attrProto('list(type)', Tout),
      f: attrProto('func', this.library.add(fn)),
    });
  }

  #addTable(table: CapturedTable): void {
    const name = this.list.names.claim('table');
    const { op, attrs } = tableOp(table, name, this.mayChangeTables);
    const id = this.#register(table, this.list.addClaimed(name, op, [], attrs));
    const create = this.library.addDefinition(`create_${name}`, {
      signature: { outputArg: [{ name: 'handle', type: dataTypeOf('resource') }], isStateful: true },
      nodeDef: this.list.nodes.slice(-1),
      ret: toEntries([['handle', `${name}:table_handle:0`]]),
    });
    const outputs = [{ name: 'handle', dtype: 'resource', shape: [] }] as const;
    const fill = tableInitializer(table, name);
    this.initializers.push(this.#call(fill, []));
    this.objects.attach(id, [
      ['_create_resource', this.objects.addFunction(create, { inputs: [], outputs, captures: [] }, true)],
      ['_initialize', this.objects.addFunction(this.library.add(fill.fn), fill, true)],
    ]);
  }
}

export interface WrittenMetaGraph {
  readonly metaGraph: Init<Proto<'MetaGraphDef'>>;
  readonly checkpointObjects: Uint8Array;
}

export function writeMetaGraph(signatures: ReadonlyMap<string, BoundFunction>, captures: Captures): WrittenMetaGraph {
  const ops = [...signatures.values()].flatMap(({ fn }) => fn.nodes.map((node) => node.op));
  const writer = new MetaGraphWriter(ops.some((op) => someOp(op, ({ def }) => TABLE_WRITES.test(def.name))));
  const { list, objects } = writer;
  for (const capture of captures.all) writer.addCapture(capture);
  const added = Array.from(signatures, ([name, bound]) => ({ name, ...writer.addSignature(name, bound) }));

  const { variables, tables } = captures;
  objects.attach(ObjectGraph.ROOT, [
    ['variables', objects.addList(variables)],
    ['trainable_variables', objects.addList(variables.filter((variable) => variable.trainable))],
    ['tables', objects.addList(tables)],
    ['signatures', objects.addSignatures(added.map(({ name, id }) => [name, id]))],
  ]);
  const handles = variables.map((variable) => writer.nodeOf(variable));
  const saverDef = variables.length === 0 ? undefined : addSaver(list, variables, handles);
  const initialize = { encoding: { case: 'name', value: list.after('initialize', writer.initializers) } } as const;
  const metaGraph = {
    metaInfoDef: { tags: ['serve'], strippedDefaultAttrs: true },
    graphDef: { node: list.nodes, library: writer.library.proto, versions: GRAPH_VERSIONS },
    saverDef,
    signatureDef: toEntries<SignatureDef>([
      ...added.map(({ name, definition }) => [name, definition] as const),
      [INIT_SIGNATURE, { outputs: toEntries([[INIT_SIGNATURE, initialize]]) }],
    ]),
    objectGraphDef: objects.proto,
  };
  return { metaGraph, checkpointObjects: objects.encodeForCheckpoint() };
}
