import { inspect } from 'node:util';
import { StatusError, type TensorSpec } from '@haft/core';
import { formatType, invalidArgument } from '@haft/core/internal';
import { loadGraphDef, readNpy } from '@haft/formats';
import { inspectGraphDef, statIfPresent } from '@haft/formats/internal';
import type { Tensor } from '@haft/tensor';
import { kindByContents, kindOf } from './file-kind.js';
import { readJsonTensor } from './json-input.js';
import { formatJsonTensor, writeOutputs } from './outputs.js';
import { printable, printJson, printLines, table } from './print.js';
import { loadSignature, type SignatureOptions } from './signature.js';
import { UsageError } from './usage-error.js';

interface RunOptions extends SignatureOptions {
  readonly input?: ReadonlyMap<string, string>;
  readonly output?: readonly string[];
  readonly out?: string;
  readonly json?: boolean;
}

type Outputs = ReadonlyMap<string, Tensor>;

const MOST_OUTPUTS_SUGGESTED = 10;

async function readInput(file: string, expected: TensorSpec | undefined): Promise<Tensor> {
  const kind = /\.npy$/i.test(file) ? 'npy' : await kindByContents(file);
  if (kind === 'npy') return readNpy(file);
  if (kind === undefined) return readJsonTensor(file, expected);
  throw invalidArgument(`${file} cannot be an input: give one array, as a .npy or JSON file.`);
}

async function readInputs(
  { input }: RunOptions,
  typeOf: (name: string) => TensorSpec | undefined,
): Promise<Map<string, Tensor>> {
  const inputs = new Map<string, Tensor>();
  for (const [name, file] of input ?? []) inputs.set(name, await readInput(file, typeOf(name)));
  return inputs;
}

async function runSavedModel(path: string, options: RunOptions): Promise<Outputs> {
  const { model, signature } = await loadSignature(path, options);
  const [inputs, outputs] = [model.signatures[signature].inputs, model.signatures[signature].outputs].map(
    (specs) => new Map(Object.entries(specs)),
  );
  const unknown = options.output?.find((name) => !outputs.has(name));
  if (unknown !== undefined) {
    throw invalidArgument(`${signature} has no output '${unknown}'. It has: ${[...outputs.keys()].join(', ')}.`);
  }
  const results = await model.run(await readInputs(options, (name) => inputs.get(name)), { signature });
  return new Map(Object.entries(results).filter(([name]) => options.output?.includes(name) ?? true));
}

async function runGraph(path: string, options: RunOptions): Promise<Outputs> {
  if (options.signature !== undefined || options.tag !== undefined) {
    throw new UsageError(`${path} is a GraphDef, which has no signatures or tags. Name its tensors with --output.`);
  }
  const { inputs, outputs } = await inspectGraphDef(path);
  if (options.output === undefined) {
    const likely = outputs.length > 0 ? ` Likely ones: ${outputs.slice(0, MOST_OUTPUTS_SUGGESTED).join(', ')}.` : '';
    throw new UsageError(`${path} is a GraphDef, so name each tensor to compute with --output.${likely}`);
  }
  const feeds = await readInputs(options, (name) => inputs.get(name) ?? inputs.get(`${name}:0`));
  return new Map(Object.entries(await (await loadGraphDef(path)).run(feeds, options.output)));
}

async function runModel(path: string, options: RunOptions): Promise<Outputs> {
  const kind = await kindOf(path);
  if (kind === 'saved_model') return runSavedModel(path, options);
  if (kind === 'graph_def') return runGraph(path, options);
  const stats = await statIfPresent(path);
  const problem = stats === undefined ? 'does not exist' : stats.isFile() ? 'holds no graph' : 'has no saved_model.pb';
  throw new StatusError(
    stats?.isFile() ? 'INVALID_ARGUMENT' : 'NOT_FOUND',
    `${path} ${problem}. A model is a SavedModel's folder or a GraphDef file.`,
  );
}

export async function run(path: string, options: RunOptions): Promise<void> {
  const outputs = await runModel(path, options);
  if (options.out !== undefined) {
    const files = await writeOutputs(options.out, outputs);
    if (options.json) printJson(files);
    else
      printLines(table(Array.from(outputs, ([name, value]) => [name, formatType(value), files.get(name) as string])));
  } else if (options.json) {
    const members: string[] = [];
    for (const [name, value] of outputs) {
      members.push(`${JSON.stringify(name)}:${await formatJsonTensor(value, { dtype: value.dtype })}`);
    }
    printLines([`{${members.join(',')}}`]);
  } else {
    printLines(Array.from(outputs, ([name, value]) => `${printable(name)}: ${inspect(value)}`));
  }
}
