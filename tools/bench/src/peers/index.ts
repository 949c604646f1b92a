import { Failure } from '@haft/scripts/failure';
import type { Peer, Runtime } from '../runtime.js';
import { onnxruntime } from './onnxruntime.js';
import { pytorch } from './pytorch.js';
import { tensorflow } from './tensorflow.js';
import { tfjsNode, tfjsWasm } from './tfjs.js';

export const PEERS: readonly Peer[] = [tensorflow, pytorch, onnxruntime, tfjsNode, tfjsWasm];

/** Gives the peers that could be set up, and for each other one a notice that says what to type. */
export async function setUpPeers(peers: readonly Peer[]): Promise<{ ready: Runtime[]; missing: string[] }> {
  const ready: Runtime[] = [];
  const missing: string[] = [];
  for (const peer of peers) {
    try {
      ready.push(await peer.setUp());
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      missing.push(`${peer.name} is missing.\n${error.message}`);
    }
  }
  return { ready, missing };
}
