import type { TensorSpec } from '@haft/core';
import { type OpSummary, summarizeOps } from '../graph/inspect.js';
import { withFileName } from '../graph/session.js';
import { type MetaGraphOptions, readMetaGraph, surveyOf, tagsOf } from './meta-graph.js';
import { describeSignatures, type ModelSignature } from './signatures.js';
import { variablesOf } from './variables.js';

/** The ops and variables are those that the signatures need. */
export interface SavedModelSummary extends OpSummary {
  readonly tags: readonly string[];
  /** The tags of every meta graph in the file. */
  readonly tagSets: readonly (readonly string[])[];
  readonly tensorFlowVersion: string;
  readonly signatures: Readonly<Record<string, ModelSignature>>;
  readonly variables: ReadonlyMap<string, TensorSpec & { readonly trainable: boolean }>;
  readonly assets: readonly string[];
}

/** Describes a SavedModel without restoring or running anything. */
export async function inspectSavedModel(path: string, options: MetaGraphOptions = {}): Promise<SavedModelSummary> {
  const meta = await readMetaGraph(path, options);
  return withFileName(path, () => ({
    tags: tagsOf(meta.proto),
    tagSets: meta.tagSets,
    tensorFlowVersion: meta.proto.metaInfoDef?.tensorflowVersion ?? '',
    signatures: describeSignatures(meta.signatures.values()),
    variables: new Map([...variablesOf(meta)].map(([name, { key: _, ...info }]) => [name, info])),
    assets: [...meta.assets.values()],
    ops: summarizeOps(surveyOf(meta, true, { asWritten: true })).ops,
    unsupportedOps: summarizeOps(surveyOf(meta, true)).unsupportedOps,
  }));
}
