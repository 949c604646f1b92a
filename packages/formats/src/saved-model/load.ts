import { invalidArgument, runInSlices, yieldIfOverdue } from '@haft/core/internal';
import { type Context, defaultContext, type Tensor, Variable } from '@haft/tensor';
import { checkSignal, describe } from '@haft/tensor/internal';
import { feedProblem, feedsOf } from '../graph/feeds.js';
import { translate } from '../graph/op-kinds.js';
import { type Call, type Cut, type Request, Session, withFileName, withFileNameAsync } from '../graph/session.js';
import { unsupportedError } from '../graph/survey.js';
import type { Named } from '../io/named-tensors.js';
import { contextOf, type ReadOptions, toPath } from '../io/read.js';
import { type Proto, toHostTensor } from '../proto/index.js';
import { initialize } from './initialize.js';
import {
  type MetaGraph,
  type MetaGraphOptions,
  noSuchSignature,
  readMetaGraph,
  surveyInSteps,
  tensorsOf,
} from './meta-graph.js';
import {
  DEFAULT_SIGNATURE,
  describeSignatures,
  formatSignature,
  type ModelSignature,
  type Signature,
  toRecord,
} from './signatures.js';
import { variablesOf } from './variables.js';

/** The options of `loadSavedModel`. */
export interface LoadSavedModelOptions extends ReadOptions, MetaGraphOptions {}

/** The options of a SavedModel's `run` and `runSync`. */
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
  /** Runs a signature on the model's context, to which it moves the inputs. It never blocks the event loop. */
  run(inputs: Named<Tensor>, options?: ModelRunOptions): Promise<Record<string, Tensor>>;
  /** As `run`, but on the calling thread's time. It also works inside `grad`, `variableGrads`, `minimize` and `jit`. */
  runSync(inputs: Named<Tensor>, options?: ModelRunOptions): Record<string, Tensor>;
  /** Frees the variables, tables and weights. */
  dispose(): void;
}

function signatureError(signature: Signature, problem: string): Error {
  return invalidArgument(`${problem}\nThe signature is ${formatSignature(signature)}`);
}

/** The function for a signature of which only the inputs in `given` are fed. The graph may not need the others. */
function requestFor(session: Session, signature: Signature, given: Signature['inputs']): Request {
  const cut = (): Cut => {
    const feeds = new Map(Array.from(given.values(), ({ tensor, spec }) => [tensor, spec]));
    const fetches = tensorsOf(signature.outputs);
    const missing = [...signature.inputs.keys()].filter((key) => !given.has(key));
    const reached = missing.length === 0 ? [] : session.graph.body.reach(fetches, feeds);
    if (reached.some((node) => translate(node.op)?.kind === 'placeholder')) {
      throw signatureError(signature, `no value was given for ${missing.map((key) => `'${key}'`).join(', ')}.`);
    }
    return { name: signature.name, feeds, fetches };
  };
  return { key: JSON.stringify([signature.name, ...given.keys()]), cut };
}

function callOf(session: Session, signature: Signature, named: Named<Tensor>): Call {
  const feeds = feedsOf(named);
  for (const [key, value] of feeds) {
    const spec = signature.inputs.get(key)?.spec;
    const problem = spec ? feedProblem(key, value, spec) : `there is no input '${key}'.`;
    if (problem !== undefined) throw signatureError(signature, problem);
  }
  const given = new Map([...signature.inputs].filter(([key]) => feeds.has(key) || signature.defaults.has(key)));
  const valueFor = (key: string): Call['feeds'][number] =>
    feeds.get(key) ?? toHostTensor(signature.defaults.get(key) as Proto<'TensorProto'>, `the default of '${key}'`);
  // Two inputs may name one tensor.
  const values = new Map([...given].map(([key, { tensor }]) => [tensor, valueFor(key)]));
  return {
    ...requestFor(session, signature, given),
    feeds: [...values.values()],
    outputs: [...signature.outputs.keys()],
  };
}

function defaultOf(signatures: MetaGraph['signatures']): Signature | undefined {
  return signatures.size === 1 ? [...signatures.values()][0] : signatures.get(DEFAULT_SIGNATURE);
}

function pick(signatures: MetaGraph['signatures'], name: string | undefined): Signature {
  const signature = name === undefined ? defaultOf(signatures) : signatures.get(name);
  if (signature === undefined) throw noSuchSignature(name ?? DEFAULT_SIGNATURE, signatures.keys());
  return signature;
}

function modelOf(
  path: string,
  session: Session,
  signatures: MetaGraph['signatures'],
  variables: ReadonlyMap<string, Variable>,
): SavedModel {
  const callFor = (inputs: Named<Tensor>, options: ModelRunOptions | undefined): Call =>
    callOf(session, pick(signatures, options?.signature), inputs);
  const dispose = (): void => {
    for (const variable of variables.values()) variable.dispose();
    session.dispose();
  };
  return {
    signatures: describeSignatures(signatures.values()),
    variables: toRecord(variables),
    async run(inputs, options) {
      checkSignal(options?.signal, 'run');
      return withFileNameAsync(path, () => session.run(callFor(inputs, options), options?.signal));
    },
    runSync(inputs, options) {
      checkSignal(options?.signal, 'run');
      return withFileName(path, () => session.runSync(callFor(inputs, options)));
    },
    dispose,
    [Symbol.dispose]: dispose,
  };
}

/** Other signatures are imported at their first run. Keras, for one, writes each model under two names. */
async function prepareDefault(session: Session, signatures: MetaGraph['signatures']): Promise<void> {
  const signature = defaultOf(signatures);
  if (signature !== undefined) await runInSlices(session.prepare(requestFor(session, signature, signature.inputs)));
}

async function load(path: string, meta: MetaGraph, context: Context): Promise<SavedModel> {
  const { unsupported, resources: used, ofSignatures } = await runInSlices(surveyInSteps(meta, true));
  if (unsupported.size > 0) {
    const advice = meta.signatures.size > 1 ? ' To load only some signatures, pass { signatures }.' : '';
    throw unsupportedError(unsupported, advice);
  }
  const session = new Session(meta.graph, context);
  const variables = new Map<string, Variable>();
  const described = variablesOf(meta, { resources: ofSignatures });
  try {
    for (const [name, { key, dtype, shape, trainable }] of described) {
      const resource = session.resources.resource(key, 'VarHandleOp', { dtype, shape, debug_name: name });
      variables.set(name, new Variable(resource.ref(), trainable));
      await yieldIfOverdue();
    }
    // Importing fills the waits for the checkpoint. Both must have ended before anything is freed.
    const outcomes = await Promise.allSettled([
      prepareDefault(session, meta.signatures),
      initialize(meta, session.resources, used),
    ]);
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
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
  const meta = await readMetaGraph(path, { ...options, skipsHints: true });
  return withFileNameAsync(path, () => load(path, meta, context));
}
