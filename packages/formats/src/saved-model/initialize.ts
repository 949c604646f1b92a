// Runs a model's restore op and initialisers, one op at a time, so that those that read files can wait for them.

import { type HostTensor, StatusError } from '@haft/core';
import { invalidArgument, requireValue, runInSlices, yieldIfOverdue } from '@haft/core/internal';
import { tableOf } from '@haft/ops/internal';
import { eagerContextOf } from '@haft/tensor/internal';
import { CheckpointReader } from '../checkpoint/reader.js';
import { typesAttr } from '../graph/attrs.js';
import { type NodeDef, parseEdge, tensorName } from '../graph/body.js';
import { Emitter, type Handle, Reference, type Value } from '../graph/emitter.js';
import { Frame } from '../graph/frame.js';
import { importNode } from '../graph/import-nodes.js';
import { translate } from '../graph/op-kinds.js';
import { type Resources, resourceKey } from '../graph/resources.js';
import { Survey, unsupportedError } from '../graph/survey.js';
import { attempt } from '../io/errors.js';
import { LatestFile, readBytes, statIfPresent } from '../io/read.js';
import { controlEdge, type MetaGraph } from './meta-graph.js';
import { parseVocabulary } from './vocabulary.js';

/** A tensor of the checkpoint, which is read only if an op takes it. */
type Unread = () => Promise<Handle>;

/** What comes of a resource that the model never uses, or of an op that Haft lacks. */
class Skipped {
  constructor(readonly missingOp?: string) {}
}

/** How many tensors are being read while an earlier one is checked and assigned. */
const READS_AHEAD = 4;

type Pending = Value | Unread | Skipped;

function isResource(value: Pending): boolean {
  return value instanceof Reference || ('dtype' in value && value.dtype === 'resource');
}

function stringScalar(text: string): HostTensor {
  return { dtype: 'string', shape: [], data: [new TextEncoder().encode(text)] };
}

class Initializer {
  readonly #emitter: Emitter;
  readonly #checkpoints = new Map<string, CheckpointReader>();
  readonly #files = new LatestFile();
  /** Assignments whose values are being read, in order. Each runs before any other op that could tell. */
  readonly #waiting: { readonly reading: Promise<unknown>; assign(): Promise<unknown> }[] = [];

  constructor(
    private readonly meta: MetaGraph,
    resources: Resources,
    private readonly used: Survey['resources'],
  ) {
    // Each op must have succeeded before loading goes on.
    this.#emitter = new Emitter(eagerContextOf(resources.context), resources);
  }

  async run(targets: readonly string[], paths: ReadonlyMap<string, string>): Promise<void> {
    const { graph } = this.meta;
    try {
      const fed = new Map([...paths].map(([name, path]) => [name, this.#emitter.embed(stringScalar(path))]));
      const body = graph.bodyFor(targets, fed.keys());
      await this.#runNodes(new Frame<Pending>(graph, body, fed), body.order(targets, fed));
      await this.#assignAllBut(0);
    } finally {
      await Promise.all(this.#waiting.splice(0).map(({ reading }) => reading));
      this.#emitter.release();
      await this.#files.close();
    }
  }

  async #runNodes(frame: Frame<Pending>, order: readonly NodeDef[]): Promise<void> {
    for (const node of order) {
      await yieldIfOverdue();
      try {
        const outputs = await this.#runNode(frame, node, frame.inputsOf(node));
        frame.set(node, outputs instanceof Skipped ? { all: outputs } : outputs);
      } catch (error) {
        throw frame.locate(error, node);
      }
    }
  }

  async #runNode(frame: Frame<Pending>, node: NodeDef, inputs: readonly Pending[]): Promise<Pending[] | Skipped> {
    const callee = frame.graph.calleeOf(node);
    if (callee !== undefined) {
      const call = frame.enter(callee, inputs);
      await this.#runNodes(call.frame, call.fn.order);
      return call.fn.results.map((name) => call.frame.get(name));
    }
    const kind = translate(node.op)?.kind;
    if (kind === 'identity') return inputs.slice(0, 1);
    if (kind === 'resource' && !this.used.has(resourceKey(frame.body, node))) return new Skipped();
    const skipped = kind === undefined ? new Skipped(node.op) : inputs.find((input) => input instanceof Skipped);
    if (skipped?.missingOp !== undefined && inputs.some(isResource)) throw unsupportedError([skipped.missingOp]);
    if (skipped !== undefined) return skipped;

    const [, value] = inputs;
    if (node.op !== 'AssignVariableOp' || typeof value !== 'function') {
      await this.#assignAllBut(0);
      return this.#execute(frame, node, inputs);
    }
    const assign = (): Promise<unknown> =>
      this.#execute(frame, node, inputs).catch((error) => Promise.reject(frame.locate(error, node)));
    // The assignment meets a failure to read.
    this.#waiting.push({ reading: value().catch(() => {}), assign });
    await this.#assignAllBut(READS_AHEAD);
    return [];
  }

  async #assignAllBut(count: number): Promise<void> {
    while (this.#waiting.length > count) await this.#waiting.shift()?.assign();
  }

  async #execute(frame: Frame<Pending>, node: NodeDef, inputs: readonly Pending[]): Promise<Pending[]> {
    const values: Value[] = [];
    for (const input of inputs) values.push(typeof input === 'function' ? await input() : (input as Value));
    if (translate(node.op)?.kind !== 'file')
      return runInSlices(importNode({ emitter: this.#emitter, frame, node }, values));
    return node.op.startsWith('Restore') ? this.#restore(node, values) : this.#fillTable(node, values);
  }

  #strings(value: Value | undefined, count: number): string[] {
    const data = value && this.#emitter.fixedValue(value).data;
    if (!Array.isArray(data) || data.length !== count) throw invalidArgument(`an input must hold ${count} strings.`);
    return data.map((bytes) => Buffer.from(bytes).toString());
  }

  async #restore(node: NodeDef, inputs: readonly Value[]): Promise<Unread[]> {
    const dtypes = typesAttr(node, node.op === 'RestoreV2' ? 'dtypes' : 'dt');
    const [prefix] = this.#strings(inputs[0], 1);
    const keys = this.#strings(inputs[1], dtypes.length);
    const slices = node.op === 'Restore' ? [''] : this.#strings(inputs[2], dtypes.length);
    const reader =
      this.#checkpoints.get(prefix) ??
      (await CheckpointReader.open(await this.meta.folder.followPrefix(prefix), this.#files));
    this.#checkpoints.set(prefix, reader);
    return keys.map((key, index) => {
      const read = async (): Promise<Handle> => {
        const handle = this.#emitter.own(await reader.readHandle(key, this.#emitter.resources.context, slices[index]));
        if (handle.dtype === dtypes[index]) return handle;
        throw invalidArgument(`'${key}' in ${reader.path} is ${handle.dtype}, but the graph expects ${dtypes[index]}.`);
      };
      let result: Promise<Handle> | undefined;
      return () => (result ??= read());
    });
  }

  async #fillTable(node: NodeDef, [handle, filename]: readonly Value[]): Promise<[]> {
    const path = await this.meta.folder.follow(this.#strings(filename, 1)[0]);
    const table = tableOf(requireValue(this.#emitter.read(handle)));
    const bytes = await readBytes(path);
    const dtypes = [table.keyDType, table.value.dtype];
    const [keys, values] = await attempt(`Cannot read ${path}`, async () => parseVocabulary(node, bytes, dtypes, path));
    table.fill(keys, values);
    return [];
  }
}

/** Restores and fills the resources in `used`, and no others. */
export async function initialize(meta: MetaGraph, resources: Resources, used: Survey['resources']): Promise<void> {
  const { folder, graph, proto } = meta;
  const initializer = new Initializer(meta, resources, used);
  const assets = new Map([...meta.assets].map(([tensor, name]) => [tensor, folder.pathOf('assets', name)]));
  if (proto.saverDef?.restoreOpName) {
    const prefix = folder.pathOf('variables', 'variables');
    const targets = [controlEdge(proto.saverDef.restoreOpName)];
    const paths = new Map([...assets, [tensorName(parseEdge(proto.saverDef.filenameTensorName)), prefix]]);
    const { resources: restored } = await runInSlices(new Survey(graph).addInSteps(graph.body.reach(targets, paths)));
    if ([...restored.keys()].some((key) => used.has(key))) {
      if (!(await statIfPresent(folder.pathOf('variables')))) {
        throw new StatusError('NOT_FOUND', 'the model has variables, but its folder variables is missing.');
      }
      await initializer.run(targets, paths);
    }
  }
  await initializer.run(meta.initializers, assets);
}
