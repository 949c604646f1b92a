import { BoundedCache } from '@haft/backend-graph/internal';
import { RefCounted } from '@haft/core/internal';
import { Resources } from '@haft/formats/internal';
import { readNamedAttrs } from '../attrs.js';
import { Reader } from '../channel/lane.js';
import { lend, lookUp } from '../channel/objects.js';
import type { Commands } from '../channel/server.js';
import { FunctionLibrary, HeldFunction, writeFunction } from '../library.js';
import { eager } from '../runtime.js';
import { type PreparedOp, prepareOp } from './prepared-op.js';

interface CachedOp {
  readonly description: Uint8Array;
  readonly op: PreparedOp;
  dispose(): void;
}

/** A context keeps between this many ops and twice as many. */
const CACHED_OPS = 512;
/** An op with a longer description holds a tensor, and is not kept. */
const LONGEST_CACHED_DESCRIPTION = 4096;

/** What a TFE_Context stands for. Its devices are the library's business. */
export class Context extends RefCounted {
  readonly library = new FunctionLibrary();
  /** The variables and tables that have names. */
  readonly resources = new Resources(eager);
  readonly #ops = new BoundedCache<CachedOp>(CACHED_OPS);

  /** `description` is an op's name, attributes and the number of its CPU, as the library spells them. */
  prepare(hash: number, description: Uint8Array): PreparedOp {
    const cached = this.#ops.get(hash);
    if (cached !== undefined && Buffer.compare(cached.description, description) === 0) return cached.op;
    const reader = Reader.of(description);
    const op = prepareOp(this, readNamedAttrs(reader), reader.int());
    if (description.length <= LONGEST_CACHED_DESCRIPTION) {
      this.#ops.set(hash, { description: description.slice(), op, dispose: () => {} });
    }
    return op;
  }

  clearCaches(): void {
    this.#ops.clear();
  }

  protected override destroy(): void {
    this.resources.release();
  }
}

export function readContext(request: Reader): Context {
  return lookUp(request.int(), Context);
}

export const CONTEXT_COMMANDS: Commands = {
  'context.new': (_, reply) => reply.int(lend(new Context())),
  'context.clearCaches': (request) => readContext(request).clearCaches(),
  'context.addFunction': (request) => readContext(request).library.add(lookUp(request.int(), HeldFunction).definition),
  'context.requireFunction': (request) => readContext(request).library.require(request.text()),
  'context.hasFunction': (request, reply) =>
    reply.bool(readContext(request).library.find(request.text()) !== undefined),
  'context.function': (request, reply) => writeFunction(reply, readContext(request).library.require(request.text())),

  'context.removeFunction'(request) {
    const context = readContext(request);
    context.library.remove(request.text());
    context.clearCaches();
  },
};
