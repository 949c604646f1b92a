import { basename } from 'node:path';
import { invalidArgument } from '@haft/core/internal';
import { readBytes, statIfPresent } from '../io/read.js';
import { decodeProto, type Proto, parseProto } from '../proto/index.js';
import { DecodedGraph } from './decoded-graph.js';
import { foreignModelError } from './foreign.js';
import { withFileName } from './session.js';

const SNIFFED_BYTES = 1024;
const [TAB, RETURN, SPACE] = [9, 13, 32];

/** A binary message has bytes that text never has, at the latest where a node gives its op. */
function isText(bytes: Uint8Array): boolean {
  return bytes.subarray(0, SNIFFED_BYTES).every((byte) => byte >= SPACE || (byte >= TAB && byte <= RETURN));
}

function decodeGraph(bytes: Uint8Array, path: string): Proto<'GraphDef'> {
  if (!isText(bytes)) return decodeProto('GraphDef', bytes, path);
  return parseProto('GraphDef', bytes, path);
}

/** Reads a GraphDef, binary or text, whatever the file is called. */
export async function readGraph(path: string): Promise<DecodedGraph> {
  const foreign = await foreignModelError(path);
  if (foreign !== undefined) throw foreign;
  if (/^saved_model\.pb(txt)?$/.test(basename(path)) || (await statIfPresent(path))?.isDirectory()) {
    throw invalidArgument(`${path} is not a GraphDef file. For a SavedModel, pass its folder to loadSavedModel.`);
  }
  const proto = decodeGraph(await readBytes(path), path);
  if (proto.node.length === 0 || proto.node.some(({ op }) => op === '')) {
    throw invalidArgument(`${path} is not a GraphDef: it has no nodes, or one without an op.`);
  }
  return withFileName(path, () => new DecodedGraph(proto));
}
