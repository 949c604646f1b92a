import { resolve } from 'node:path';
import type { ImmediateExecutionTensorHandle } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { defaultContext, type Variable } from '@haft/tensor';
import { requireOptions } from '@haft/tensor/internal';
import { OBJECT_GRAPH_KEY } from '../checkpoint/object-graph.js';
import { withFileName } from '../graph/session.js';
import { attempt } from '../io/errors.js';
import { allComputed, checkVariables, entriesOf, type Named, type Snapshot } from '../io/named-tensors.js';
import { toPath } from '../io/read.js';
import { encodeProto } from '../proto/index.js';
import type { SavedModel } from '../saved-model/load.js';
import { bindSignature } from './bound-function.js';
import { Captures } from './captures.js';
import { writeModelFolder } from './folder.js';
import { checkFitsInGraph } from './limits.js';
import { writeMetaGraph } from './meta-graph.js';
import { checkpointKey } from './object-graph.js';
import { type ExportableModel, type ExportedSignature, type Source, sourceOf, takesInputs } from './sources.js';
import { type ExportedFunction, type InputSpecs, type TracedSignature, traceSignature } from './tracing.js';

const OP = 'saveSavedModel';

/** The options of `saveSavedModel`. */
export interface SaveSavedModelOptions {
  /** Names for variables, which otherwise keep their own. These are saved even if no signature uses them. */
  readonly variables?: Named<Variable>;
}

function addVariables(captures: Captures, variables: Named<Variable>): void {
  const entries = entriesOf(variables, OP);
  checkVariables(entries, OP);
  for (const [name, variable] of entries) captures.add(variable.handle as ImmediateExecutionTensorHandle, name);
}

/** Fills `captures`, and gives the bytes of saved_model.pb and of the checkpoint's object graph. */
function encodeModel(source: Source, options: SaveSavedModelOptions, captures: Captures): [Uint8Array, Uint8Array] {
  if (source.signatures.length === 0) throw invalidArgument(`${OP}: a model needs at least one signature.`);
  const traces: TracedSignature[] = [];
  try {
    for (const [name, { fn, inputs }] of source.signatures) traces.push(traceSignature(OP, name, fn, inputs));
    return withFileName(OP, () => {
      addVariables(captures, options.variables ?? {});
      addVariables(captures, source.variables());
      const signatures = new Map(traces.map((traced) => [traced.name, bindSignature(traced, captures)]));
      const constants = captures.all.flatMap((capture) => (capture.kind === 'constant' ? capture.value : []));
      checkFitsInGraph(constants, 'Hold the weights in variables, which are saved beside the graph.');
      const { metaGraph, checkpointObjects } = writeMetaGraph(signatures, captures);
      return [encodeProto('SavedModel', { savedModelSchemaVersion: 1n, metaGraphs: [metaGraph] }), checkpointObjects];
    });
  } finally {
    for (const traced of traces) traced.release();
  }
}

/** Exports run one at a time, in the order of the calls, since they may share a folder. */
let lastWrite: Promise<unknown> = Promise.resolve();

function writeInTurn(folder: string, model: Uint8Array, snapshot: Snapshot): Promise<void> {
  const path = resolve(folder);
  const written = lastWrite
    .then(() => allComputed(snapshot))
    .then(() => attempt(`Cannot write ${folder}`, () => writeModelFolder(path, model, snapshot)));
  lastWrite = written.catch(() => undefined);
  return written;
}

/**
 * Writes a function as a SavedModel's `serving_default` signature, with the variables, tables and tensors that it uses.
 * The values are those at the call. The folder appears whole or not at all, and replaces an earlier model.
 */
export function saveSavedModel<const Specs extends InputSpecs>(
  folder: string | URL,
  fn: ExportedFunction<Specs>,
  inputs: Specs,
  options?: SaveSavedModelOptions,
): Promise<void>;
/** Writes a model's `forward`, as it runs for inference, with its variables under their names. */
export function saveSavedModel(
  folder: string | URL,
  model: ExportableModel,
  inputs: InputSpecs,
  options?: SaveSavedModelOptions,
): Promise<void>;
/** Writes several signatures, which share their variables. */
export function saveSavedModel<const Specs extends Readonly<Record<string, InputSpecs>>>(
  folder: string | URL,
  signatures: { readonly [Name in keyof Specs]: ExportedSignature<Specs[Name]> },
  options?: SaveSavedModelOptions,
): Promise<void>;
/** Writes a loaded model as it is now, with all its signatures. */
export function saveSavedModel(folder: string | URL, model: SavedModel, options?: SaveSavedModelOptions): Promise<void>;
export async function saveSavedModel(folder: string | URL, what: unknown, ...rest: unknown[]): Promise<void> {
  const path = toPath(folder, OP);
  const [inputs, options] = takesInputs(what) ? rest : [undefined, ...rest];
  requireOptions(options, OP);
  const captures = new Captures();
  let objects: ImmediateExecutionTensorHandle | undefined;
  try {
    const [model, objectGraph] = encodeModel(sourceOf(what, inputs as InputSpecs, OP), options ?? {}, captures);
    objects = defaultContext().createConstant({ dtype: 'string', shape: [], data: [objectGraph] });
    const values = captures.variables.map((variable) => [checkpointKey(variable), variable.value] as const);
    await writeInTurn(path, model, new Map([...values, [OBJECT_GRAPH_KEY, objects]]));
  } finally {
    objects?.unref();
    captures.release();
  }
}
