import { invalidArgument } from '@haft/core/internal';
import { readBytes, statIfPresent } from '../io/read.js';
import { decodeLargeProto, parseProto } from '../proto/index.js';
import { DecodedGraph } from './decoded-graph.js';
import { foreignModelError } from './foreign.js';
import { withFileName } from './session.js';

const SNIFFED_BYTES = 1024;
const [TAB, RETURN, SPACE] = [9, 13, 32];

/** A binary message has bytes that text never has, at the latest where a node gives its op. */
function isText(bytes: Uint8Array): boolean {
  return bytes.subarray(0, SNIFFED_BYTES).every((byte) => byte >= SPACE || (byte >= TAB && byte <= RETURN));
}

/** The name says nothing: frozen graphs are often called saved_model.pb. */
function isSavedModel(bytes: Uint8Array): boolean {
  const head = Buffer.from(bytes.subarray(0, SNIFFED_BYTES)).toString('latin1');
  return head.startsWith('\x08\x01\x12') || /^\s*(saved_model_schema_version|meta_graphs)\b/.test(head);
}

/** Reads a GraphDef, binary or text, whatever the file is called. */
export async function readGraph(path: string): Promise<DecodedGraph> {
  const foreign = await foreignModelError(path);
  if (foreign !== undefined) throw foreign;
  const bytes = (await statIfPresent(path))?.isDirectory() ? undefined : await readBytes(path);
  if (bytes === undefined || isSavedModel(bytes)) {
    throw invalidArgument(`${path} is not a GraphDef file. For a SavedModel, pass its folder to loadSavedModel.`);
  }
  const proto = await (isText(bytes) ? parseProto : decodeLargeProto)('GraphDef', bytes, path);
  if (proto.node.length === 0 || proto.node.some(({ op }) => op === '')) {
    throw invalidArgument(`${path} is not a GraphDef: it has no nodes, or one without an op.`);
  }
  return withFileName(path, () => new DecodedGraph(proto));
}
