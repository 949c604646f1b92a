import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import {
  decodeProto,
  encodeProto,
  initialize,
  type MetaGraph,
  readBytes,
  readMetaGraph,
  Survey,
  surveyOf,
  tagsOf,
} from '@haft/formats/internal';
import type { Graph } from './graph.js';
import { importGraphDef } from './import.js';
import { Session } from './session.js';

function checkEmpty(graph: Graph): void {
  if (graph.nodes.length > 0) throw invalidArgument('A SavedModel can be loaded only into an empty graph.');
}

/** TensorFlow's loader wants all of a meta graph's tags. */
async function findMetaGraph(folder: string, tags: readonly string[], signatures?: []): Promise<MetaGraph> {
  const meta = await readMetaGraph(folder, { tags, signatures });
  if (tagsOf(meta.proto).every((tag) => tags.includes(tag))) return meta;
  const known = meta.tagSets.map((each) => `[${each.join(', ')}]`).join(', ');
  throw new StatusError(
    'NOT_FOUND',
    `No meta graph in ${folder} has just the tags [${tags.join(', ')}]. There are: ${known}.`,
  );
}

/** As it is in the file, with the fields that Haft does not read. */
async function encodedMetaGraph({ file, proto, tagSets }: MetaGraph): Promise<Uint8Array> {
  if (file.endsWith('txt')) return encodeProto('MetaGraphDef', proto);
  const { metaGraphs } = decodeProto('EncodedSavedModel', await readBytes(file), file);
  return metaGraphs[tagSets.findIndex((tags) => tags.join() === tagsOf(proto).join())];
}

/** A program can fetch any tensor, so every resource is restored. If that fails, it settles for what signatures use. */
async function restore(meta: MetaGraph, graph: Graph, readAgain: () => Promise<MetaGraph>): Promise<Session> {
  const attempt = async (from: MetaGraph, survey: Survey): Promise<Session> => {
    const session = new Session(graph);
    try {
      await initialize(from, session.resources, survey.resources);
      return session;
    } catch (error) {
      session.unref();
      throw error;
    }
  };
  try {
    return await attempt(meta, new Survey(meta.graph).add(meta.graph.body.nodes));
  } catch (error) {
    if (!(error instanceof StatusError)) throw error;
    const withSignatures = await readAgain();
    return attempt(withSignatures, surveyOf(withSignatures, true));
  }
}

export interface LoadedModel {
  readonly session: Session;
  readonly metaGraph: Uint8Array | undefined;
}

/** If it fails, the graph stays empty. */
export async function loadSavedModel(
  graph: Graph,
  folder: string,
  tags: readonly string[],
  wantsMetaGraph: boolean,
): Promise<LoadedModel> {
  checkEmpty(graph);
  const meta = await findMetaGraph(folder, tags, []);
  const metaGraph = wantsMetaGraph ? await encodedMetaGraph(meta) : undefined;
  const session = await restore(meta, graph, () => findMetaGraph(folder, tags));
  try {
    importGraphDef(graph, meta.graph.proto);
    return { session, metaGraph };
  } catch (error) {
    session.unref();
    throw error;
  }
}
