import { Failure } from '@haft/scripts/failure';
import type { Peer, Runtime } from '../runtime.js';
import { pytorch } from './pytorch.js';

const PEERS: readonly Peer[] = [pytorch];

/** Gives the peers that could be set up, and for each other one a notice that says what to type. */
export async function setUpPeers(peers: readonly Peer[] = PEERS): Promise<{ ready: Runtime[]; missing: string[] }> {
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
