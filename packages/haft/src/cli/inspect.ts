import { StatusError, type TensorSpec } from '@haft/core';
import { formatType } from '@haft/core/internal';
import { type Checkpoint, inspectSafetensors, openCheckpoint, readNpy, readNpz } from '@haft/formats';
import { type GraphSummary, inspectGraphDef, inspectSavedModel, statIfPresent } from '@haft/formats/internal';
import { createContext } from '@haft/tensor';
import { type FileKind, kindOf } from './file-kind.js';
import { printable, printJson, printLines, type Row, section } from './print.js';
import { UsageError } from './usage-error.js';

interface InspectOptions {
  readonly json?: boolean;
  readonly tag?: readonly string[];
}

interface Report {
  readonly title: string;
  /** What --json prints. */
  readonly facts: object;
  readonly lines: readonly string[];
}

function typeRows(types: Iterable<readonly [string, TensorSpec]>): Row[] {
  return Array.from(types, ([name, type]) => [name, formatType(type)]);
}

function nameRows(names: readonly string[]): Row[] {
  return names.map((name) => [name]);
}

function opSections({ ops, unsupportedOps }: Pick<GraphSummary, 'ops' | 'unsupportedOps'>): string[] {
  const counts = Array.from(ops, ([op, count]) => [op, String(count)]);
  return [...section('Ops', counts), ...section('Ops that Haft does not run', nameRows(unsupportedOps))];
}

async function savedModelReport(path: string, { tag }: InspectOptions): Promise<Report> {
  const model = await inspectSavedModel(path, { tags: tag });
  const signatures = Object.entries(model.signatures).flatMap(([name, { inputs, outputs }]) =>
    section(`Signature ${name}`, [
      ...typeRows(Object.entries(inputs)).map((row) => ['input', ...row]),
      ...typeRows(Object.entries(outputs)).map((row) => ['output', ...row]),
    ]),
  );
  const variables = Array.from(model.variables, ([name, type]) => [
    name,
    formatType(type),
    type.trainable ? 'trainable' : '',
  ]);
  const tagSets = model.tagSets.length > 1 ? model.tagSets.map((tags) => tags.join(', ')) : [];
  const writer = model.tensorFlowVersion && ` from TensorFlow ${model.tensorFlowVersion}`;
  return {
    title: `SavedModel${writer}, tagged ${model.tags.join(', ')}`,
    facts: model,
    lines: [
      ...section('Meta graphs (choose with --tag)', nameRows(tagSets)),
      ...signatures,
      ...section('Variables', variables),
      ...section('Assets', nameRows(model.assets)),
      ...opSections(model),
    ],
  };
}

async function graphReport(path: string): Promise<Report> {
  const graph = await inspectGraphDef(path);
  const lines = [
    ...section('Inputs', typeRows(graph.inputs)),
    ...section('Likely outputs', nameRows(graph.outputs)),
    ...section('Variables', typeRows(graph.variables)),
    ...opSections(graph),
  ];
  return { title: 'GraphDef', facts: graph, lines };
}

/** Anything that is not recognised ends up here, so a message about checkpoints alone could mislead. */
async function findCheckpoint(path: string): Promise<Checkpoint> {
  try {
    return await openCheckpoint(path);
  } catch (error) {
    if (!(error instanceof StatusError) || error.code !== 'NOT_FOUND') throw error;
    const stats = await statIfPresent(path);
    if (stats?.isFile()) throw error;
    const problem = stats ? 'has no saved_model.pb' : 'does not exist';
    throw new StatusError('NOT_FOUND', `${path} ${problem}. ${error.message}`);
  }
}

async function checkpointReport(path: string): Promise<Report> {
  const { path: prefix, version, entries } = await findCheckpoint(path);
  const tensors = new Map(Array.from(entries, ([key, { dtype, shape }]) => [key, { dtype, shape }]));
  return {
    title: `V${version} checkpoint at ${prefix}`,
    facts: { prefix, version, tensors },
    lines: section('Tensors', typeRows(tensors)),
  };
}

async function safetensorsReport(path: string): Promise<Report> {
  const { entries: tensors, metadata } = await inspectSafetensors(path);
  const lines = [...section('Tensors', typeRows(tensors)), ...section('Metadata', Object.entries(metadata))];
  return { title: 'Safetensors file', facts: { tensors, metadata }, lines };
}

async function npyReport(path: string): Promise<Report> {
  const { dtype, shape } = await readNpy(path, { context: createContext({ device: 'reference' }) });
  return { title: `NumPy array: ${formatType({ dtype, shape })}`, facts: { dtype, shape }, lines: [] };
}

async function npzReport(path: string): Promise<Report> {
  const arrays = Object.entries(await readNpz(path, { context: createContext({ device: 'reference' }) }));
  const tensors = new Map(arrays.map(([name, { dtype, shape }]) => [name, { dtype, shape }]));
  return { title: 'NumPy archive', facts: { tensors }, lines: section('Arrays', typeRows(tensors)) };
}

const REPORTS: Readonly<Record<FileKind, (path: string, options: InspectOptions) => Promise<Report>>> = {
  saved_model: savedModelReport,
  graph_def: graphReport,
  checkpoint: checkpointReport,
  safetensors: safetensorsReport,
  npy: npyReport,
  npz: npzReport,
};

export async function inspect(path: string, options: InspectOptions): Promise<void> {
  const kind = await kindOf(path);
  if (options.tag && kind !== 'saved_model') throw new UsageError(`--tag is for a SavedModel, which ${path} is not.`);
  const { title, facts, lines } = await REPORTS[kind](path, options);
  if (options.json) printJson({ kind, path, ...facts });
  else printLines([printable(title), ...lines]);
}
