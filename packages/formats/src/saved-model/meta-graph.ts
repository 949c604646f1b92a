// Finds a SavedModel's file, picks one of its meta graphs, and says what loading it involves.

import { basename, dirname, join } from 'node:path';
import { StatusError } from '@haft/core';
import { invalidArgument, type Pausable, withoutPauses } from '@haft/core/internal';
import { type NodeDef, parseEdge, tensorName } from '../graph/body.js';
import { DecodedGraph } from '../graph/decoded-graph.js';
import { foreignModelError } from '../graph/foreign.js';
import { withFileName } from '../graph/session.js';
import { Survey } from '../graph/survey.js';
import { readBytes, statIfPresent } from '../io/read.js';
import { decodeLargeProto, decodeProto, type Proto, parseProto, toMap } from '../proto/index.js';
import type { DecodeOptions } from '../proto/wire-reader.js';
import { ModelFolder } from './folder.js';
import { type Signature, sortedByName, toSignature } from './signatures.js';

const FILE_NAMES = ['saved_model.pb', 'saved_model.pbtxt'];
export const INIT_SIGNATURE = '__saved_model_init_op';
const TRAIN_SIGNATURE = '__saved_model_train_op';

export interface MetaGraphOptions {
  /** Picks the meta graph that has these tags. The default is the only one, or else that tagged `serve`. */
  readonly tags?: readonly string[];
  /** Loads only these signatures, so that ops which only the others need do not matter. */
  readonly signatures?: readonly string[];
}

export interface MetaGraph {
  readonly folder: ModelFolder;
  /** The path of saved_model.pb or saved_model.pbtxt. */
  readonly file: string;
  readonly proto: Proto<'MetaGraphDef'>;
  /** The tags of each meta graph in the file. */
  readonly tagSets: readonly (readonly string[])[];
  readonly graph: DecodedGraph;
  readonly signatures: ReadonlyMap<string, Signature>;
  /** The file name that each asset's tensor is fed. */
  readonly assets: ReadonlyMap<string, string>;
  /** The nodes, as `^name`, that run once after the variables are restored. */
  readonly initializers: readonly string[];
}

export function tagsOf(proto: Proto<'MetaGraphDef'>): readonly string[] {
  return proto.metaInfoDef?.tags ?? [];
}

export function controlEdge(name: string): string {
  return `^${parseEdge(name).node}`;
}

async function findFile(path: string): Promise<string> {
  const stats = await statIfPresent(path);
  if (stats === undefined) throw new StatusError('NOT_FOUND', `There is no SavedModel at ${path}: it does not exist.`);
  if (!stats.isDirectory() && FILE_NAMES.includes(basename(path))) return path;
  for (const name of FILE_NAMES) {
    if (await statIfPresent(join(path, name))) return join(path, name);
  }
  const foreign = await foreignModelError(path);
  if (foreign !== undefined) throw foreign;
  if (stats.isDirectory()) throw new StatusError('NOT_FOUND', `${path} is not a SavedModel: it has no saved_model.pb.`);
  throw invalidArgument(`${path} is a file, but a SavedModel is a folder. For a frozen graph, use loadGraphDef.`);
}

function choose(metaGraphs: readonly Proto<'MetaGraphDef'>[], tags: MetaGraphOptions['tags']): Proto<'MetaGraphDef'> {
  if (metaGraphs.length === 0) throw invalidArgument('it is not a SavedModel: it holds no meta graph.');
  if (tags === undefined && metaGraphs.length === 1) return metaGraphs[0];
  const wanted = tags ?? ['serve'];
  const [chosen] = metaGraphs
    .filter((each) => wanted.every((tag) => tagsOf(each).includes(tag)))
    .sort((a, b) => tagsOf(a).length - tagsOf(b).length);
  if (chosen !== undefined) return chosen;
  const known = metaGraphs.map((each) => `[${tagsOf(each).join(', ')}]`).join(', ');
  throw new StatusError('NOT_FOUND', `no meta graph has the tags [${wanted.join(', ')}]. There are: ${known}.`);
}

export function collection(proto: Proto<'MetaGraphDef'>, name: string): Proto<'CollectionDef'>['kind'] | undefined {
  return toMap(proto.collectionDef).get(name)?.kind;
}

function assetsOf(proto: Proto<'MetaGraphDef'>): Map<string, string> {
  const listed = collection(proto, 'saved_model_assets');
  const packed = proto.assetFileDef.length === 0 && listed?.case === 'anyList' ? listed.value.value : [];
  const assets = [...proto.assetFileDef, ...packed.map(({ value }) => decodeProto('AssetFileDef', value, 'an asset'))];
  return new Map(
    assets.map(({ tensorInfo, filename }) => {
      if (tensorInfo?.encoding.case !== 'name') throw invalidArgument(`the asset '${filename}' names no tensor.`);
      return [tensorName(parseEdge(tensorInfo.encoding.value)), filename];
    }),
  );
}

function initializersOf(proto: Proto<'MetaGraphDef'>): string[] {
  const outputs = toMap(proto.signatureDef).get(INIT_SIGNATURE)?.outputs ?? [];
  const named = outputs.flatMap(({ value }) => (value?.encoding.case === 'name' ? [value.encoding.value] : []));
  const listed = collection(proto, 'saved_model_main_op') ?? collection(proto, 'legacy_init_op');
  return (named.length === 0 && listed?.case === 'nodeList' ? listed.value.value : named).map(controlEdge);
}

export function noSuchSignature(name: string, known: Iterable<string>): StatusError {
  const names = [...known].map((each) => `'${each}'`).join(', ');
  const advice = names ? `It has: ${names}.` : 'It has none: pass signatures to tf.saved_model.save.';
  return invalidArgument(`the model has no signature '${name}'. ${advice}`);
}

function signaturesOf(proto: Proto<'MetaGraphDef'>, wanted: MetaGraphOptions['signatures']): Map<string, Signature> {
  const all = sortedByName(toMap(proto.signatureDef));
  all.delete(INIT_SIGNATURE);
  all.delete(TRAIN_SIGNATURE);
  return new Map(
    (wanted ?? [...all.keys()]).map((name) => {
      const definition = all.get(name);
      if (definition === undefined) throw noSuchSignature(name, all.keys());
      return [name, toSignature(name, definition)];
    }),
  );
}

export async function readMetaGraph(path: string, options: MetaGraphOptions & DecodeOptions): Promise<MetaGraph> {
  const file = await findFile(path);
  const folder = new ModelFolder(dirname(file));
  await folder.follow(basename(file));
  const bytes = await readBytes(file);
  const { metaGraphs } = file.endsWith('txt')
    ? parseProto('SavedModel', bytes, file)
    : await decodeLargeProto('SavedModel', bytes, file, options);
  return withFileName(file, () => {
    const proto = choose(metaGraphs, options.tags);
    if (proto.graphDef === undefined) throw invalidArgument('its meta graph holds no graph.');
    return {
      folder,
      file,
      proto,
      tagSets: metaGraphs.map(tagsOf),
      graph: new DecodedGraph(proto.graphDef),
      signatures: signaturesOf(proto, options.signatures),
      assets: assetsOf(proto),
      initializers: initializersOf(proto),
    };
  });
}

export function tensorsOf(ports: Signature['inputs']): string[] {
  return Array.from(ports.values(), ({ tensor }) => tensor);
}

/**
 * What the signatures need, and with `withInitializers`, what getting ready for them needs too. With `asWritten`, the
 * nodes are the file's, before TensorFlow 1's control flow is rewritten.
 */
export function surveyOf(meta: MetaGraph, withInitializers: boolean, { asWritten = false } = {}): Survey {
  return withoutPauses(surveyInSteps(meta, withInitializers, asWritten));
}

export function* surveyInSteps(
  meta: MetaGraph,
  withInitializers: boolean,
  asWritten = false,
): Pausable<Survey & { ofSignatures: Survey['resources'] }> {
  const { graph, signatures, assets, initializers } = meta;
  const reach = (roots: readonly string[], feeds: ReadonlySet<string>): NodeDef[] =>
    (asWritten ? graph.body : graph.bodyFor(roots, feeds)).reach(roots, feeds);
  const survey = new Survey(graph);
  for (const { inputs, outputs } of signatures.values()) {
    yield* survey.addInSteps(reach(tensorsOf(outputs), new Set(tensorsOf(inputs))));
  }
  const ofSignatures = new Map(survey.resources);
  if (withInitializers) yield* survey.addInSteps(reach(initializers, new Set(assets.keys())), { mayReadFiles: true });
  return Object.assign(survey, { ofSignatures });
}
