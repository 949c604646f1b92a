import type { HostTensor } from '@haft/core';
import { invalidArgument, specOf, unimplemented } from '@haft/core/internal';
import { withFileName } from '../graph/session.js';
import { toPath } from '../io/read.js';
import { writeAtomically } from '../io/write.js';
import { encodeProto, type Init, type Proto, printProto } from '../proto/index.js';
import { Captures } from './captures.js';
import { readFrozen } from './freeze.js';
import { Library } from './library.js';
import { checkFitsInGraph } from './limits.js';
import { attrProto, controlInputs, GRAPH_VERSIONS, NodeList } from './nodes.js';
import { rewrite } from './rewrite.js';
import { type ExportableModel, functionOf, isModel } from './sources.js';
import { type ExportedFunction, type InputSpecs, type TracedSignature, traceSignature } from './tracing.js';

const OP = 'saveGraphDef';

function capturedValues(traced: TracedSignature): { name: string; value: HostTensor }[] {
  const captures = new Captures();
  try {
    const held = traced.captures.map((handle) => {
      const capture = captures.add(handle);
      if (capture.kind !== 'table') return capture;
      throw unimplemented('the function uses a lookup table, which a frozen graph cannot fill. Use saveSavedModel.');
    });
    const values = held.map(({ value }) => value);
    checkFitsInGraph(values, 'Use saveSavedModel, which saves variables beside the graph.');
    return held.map((each) => ({ name: each.kind === 'variable' ? each.name : 'Const', value: each.value.resolve() }));
  } finally {
    captures.release();
  }
}

function checkNodeName(name: string, claimed: string): string {
  if (claimed === name) return name;
  throw invalidArgument(
    `'${name}' cannot name a node. Inputs and outputs need names that differ, start with a letter or a digit, ` +
      'and hold only those, _, ., - and /.',
  );
}

function frozenGraph(traced: TracedSignature): Init<Proto<'GraphDef'>> {
  const [list, library] = [new NodeList(), new Library()];
  const specs = traced.fn.inputs.slice(0, traced.inputs.length);
  const feeds = traced.inputs.map((name, i) =>
    checkNodeName(name, list.placeholder(name, specs[i].dtype, specs[i].shape)),
  );
  for (const name of traced.outputs) checkNodeName(name, list.names.claim(name));

  const captured = capturedValues(traced);
  const constants = captured.map(({ name, value }) => list.constant(name, value));
  const fn = rewrite(traced.fn, readFrozen, [...specs, ...captured.map(({ value }) => specOf(value))]);
  const { results, effects } = library.writeBody(fn, [...feeds, ...constants], list, 'graph');
  for (const [index, { edge, handle }] of results.entries()) {
    const attrs = { T: attrProto('type', handle.dtype) };
    list.addClaimed(traced.outputs[index], 'Identity', [edge, ...controlInputs(effects)], attrs);
  }
  return { node: list.nodes, library: library.proto, versions: GRAPH_VERSIONS };
}

/**
 * Writes a function as a frozen GraphDef, in which variables are constants with the values that they have now. The
 * input or output `x` is the tensor `x:0`. A file that ends in `.pbtxt` is written as text.
 */
export function saveGraphDef<const Specs extends InputSpecs>(
  file: string | URL,
  fn: ExportedFunction<Specs>,
  inputs: Specs,
): Promise<void>;
/** Writes a model's `forward`, as it runs for inference. */
export function saveGraphDef(file: string | URL, model: ExportableModel, inputs: InputSpecs): Promise<void>;
export async function saveGraphDef(
  file: string | URL,
  what: ExportedFunction | ExportableModel,
  inputs: InputSpecs,
): Promise<void> {
  const path = toPath(file, OP);
  const traced = traceSignature(OP, 'graph', isModel(what) ? functionOf(what) : what, inputs);
  let graph: Init<Proto<'GraphDef'>>;
  try {
    graph = withFileName(OP, () => frozenGraph(traced));
  } finally {
    traced.release();
  }
  const bytes = path.endsWith('.pbtxt') ? Buffer.from(printProto('GraphDef', graph)) : encodeProto('GraphDef', graph);
  await writeAtomically(path, [bytes]);
}
