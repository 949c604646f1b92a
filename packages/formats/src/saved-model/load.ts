import { invalidArgument } from '@haft/core/internal';
import { type Context, defaultContext, type Tensor, Variable } from '@haft/tensor';
import { describe, fromHost } from '@haft/tensor/internal';
import { feedProblem, feedsOf } from '../graph/feeds.js';
import { translate } from '../graph/op-kinds.js';
import { checkSignal, type Imported, inFile, Session, withFileName } from '../graph/session.js';
import { unsupportedError } from '../graph/survey.js';
import type { Named } from '../io/named-tensors.js';
import { contextOf, type ReadOptions, toPath } from '../io/read.js';
import { toHostTensor } from '../proto/index.js';
import { initialize } from './initialize.js';
import {
  type MetaGraph,
  type MetaGraphOptions,
  noSuchSignature,
  readMetaGraph,
  surveyOf,
  tensorsOf,
} from './meta-graph.js';
import { describeSignatures, formatSignature, type ModelSignature, type Signature, toRecord } from './signatures.js';
import { variablesOf } from './variables.js';

export interface LoadSavedModelOptions extends ReadOptions, MetaGraphOptions {}

export interface ModelRunOptions {
  /** The default is `serving_default`, or the only signature that there is. */
  readonly signature?: string;
  /** If it is aborted, the run fails with CANCELLED. */
  readonly signal?: AbortSignal;
}

/** A model that TensorFlow exported. No scope frees it. */
export interface SavedModel extends Disposable {
  readonly signatures: Readonly<Record<string, ModelSignature>>;
  /** The variables that the signatures use. Assigning to one, or training it, changes what the model computes. */
  readonly variables: Readonly<Record<string, Variable>>;
  /** Runs a signature on the model's context, to which it moves the inputs. */
  run(inputs: Named<Tensor>, options?: ModelRunOptions): Promise<Record<string, Tensor>>;
  /** As `run`. It also works inside `grad`, `variableGrads`, `minimize` and `jit`. */
  runSync(inputs: Named<Tensor>, options?: ModelRunOptions): Record<string, Tensor>;
  /** Frees the variables, tables and weights. */
  dispose(): void;
}

const DEFAULT_SIGNATURE = 'serving_default';

function signatureError(signature: Signature, problem: string): Error {
  return invalidArgument(`${problem}\nThe signature is ${formatSignature(signature)}`);
}

/** The function for a signature of which only the inputs in `given` are fed. The graph may not need the others. */
function prepare(session: Session, signature: Signature, given: Signature['inputs']): Imported {
  return session.prepare(JSON.stringify([signature.name, ...given.keys()]), () => {
    const feeds = new Map(Array.from(given.values(), ({ tensor, spec }) => [tensor, spec]));
    const fetches = tensorsOf(signature.outputs);
    const missing = [...signature.inputs.keys()].filter((key) => !given.has(key));
    const reached = missing.length === 0 ? [] : session.graph.body.reach(fetches, feeds);
    if (reached.some((node) => translate(node.op)?.kind === 'placeholder')) {
      throw signatureError(signature, `no value was given for ${missing.map((key) => `'${key}'`).join(', ')}.`);
    }
    return { name: signature.name, feeds, fetches };
  });
}

function runSignature(session: Session, signature: Signature, named: Named<Tensor>): Record<string, Tensor> {
  const feeds = feedsOf(named);
  for (const [key, value] of feeds) {
    const spec = signature.inputs.get(key)?.spec;
    const problem = spec ? feedProblem(key, value, spec) : `there is no input '${key}'.`;
    if (problem !== undefined) throw signatureError(signature, problem);
  }
  const given = new Map([...signature.inputs].filter(([key]) => feeds.has(key) || signature.defaults.has(key)));
  const imported = prepare(session, signature, given);
  const defaults = new Map<string, Tensor>();
  try {
    for (const [key, proto] of signature.defaults) {
      if (feeds.has(key)) continue;
      defaults.set(key, fromHost(toHostTensor(proto, `the default of '${key}'`), 'run', session.resources.context));
    }
    const values = new Map([...given].map(([key, { tensor }]) => [tensor, feeds.get(key) ?? defaults.get(key)]));
    const outputs = session.call(imported, [...values.values()] as Tensor[]);
    return Object.fromEntries([...signature.outputs.keys()].map((key, index) => [key, outputs[index]]));
  } finally {
    for (const value of defaults.values()) value.dispose();
  }
}

function pick(signatures: MetaGraph['signatures'], name: string | undefined): Signature {
  const [only] = name === undefined && signatures.size === 1 ? signatures.values() : [];
  const signature = only ?? signatures.get(name ?? DEFAULT_SIGNATURE);
  if (signature === undefined) throw noSuchSignature(name ?? DEFAULT_SIGNATURE, signatures.keys());
  return signature;
}

function modelOf(
  path: string,
  session: Session,
  signatures: MetaGraph['signatures'],
  variables: ReadonlyMap<string, Variable>,
): SavedModel {
  const runSync: SavedModel['runSync'] = (inputs, options) => {
    checkSignal(options?.signal);
    return withFileName(path, () => runSignature(session, pick(signatures, options?.signature), inputs));
  };
  const dispose = (): void => {
    for (const variable of variables.values()) variable.dispose();
    session.dispose();
  };
  return {
    signatures: describeSignatures(signatures.values()),
    variables: toRecord(variables),
    run: async (inputs, options) => runSync(inputs, options),
    runSync,
    dispose,
    [Symbol.dispose]: dispose,
  };
}

async function load(path: string, meta: MetaGraph, context: Context): Promise<SavedModel> {
  const { unsupported, resources: used } = surveyOf(meta, true);
  if (unsupported.size > 0) {
    const advice = meta.signatures.size > 1 ? ' To load only some signatures, pass { signatures }.' : '';
    throw unsupportedError(unsupported, advice);
  }
  const session = new Session(meta.graph, context);
  const variables = new Map<string, Variable>();
  const described = variablesOf(meta);
  try {
    for (const [name, { key, dtype, shape, trainable }] of described) {
      const resource = session.resources.resource(key, 'VarHandleOp', { dtype, shape, debug_name: name });
      variables.set(name, new Variable(resource.ref(), trainable));
    }
    for (const signature of meta.signatures.values()) prepare(session, signature, signature.inputs);
    await initialize(meta, session.resources, used);
    return modelOf(path, session, meta.signatures, variables);
  } catch (error) {
    for (const variable of variables.values()) variable.dispose();
    session.dispose();
    throw error;
  }
}

function checkNames(names: readonly string[] | undefined, option: string): void {
  if (names === undefined || (Array.isArray(names) && names.every((name) => typeof name === 'string'))) return;
  throw invalidArgument(`loadSavedModel: ${option} must be a list of strings, not ${describe(names)}.`);
}

/**
 * Loads a SavedModel from TensorFlow 1, TensorFlow 2 or Keras 3: restores its variables and fills its tables.
 * If its signatures need ops that Haft lacks, it fails with UNIMPLEMENTED and lists them all.
 */
export async function loadSavedModel(folder: string | URL, options?: LoadSavedModelOptions): Promise<SavedModel> {
  const path = toPath(folder, 'loadSavedModel');
  const context = contextOf(options, 'loadSavedModel') ?? defaultContext();
  checkNames(options?.tags, 'tags');
  checkNames(options?.signatures, 'signatures');
  const meta = await readMetaGraph(path, options ?? {});
  try {
    return await load(path, meta, context);
  } catch (error) {
    throw inFile(error, path);
  }
}
