import type { TensorSpec } from '@haft/core';
import { formatType, invalidArgument } from '@haft/core/internal';
import { defaultContext, type Tensor } from '@haft/tensor';
import { checkSignal, describe } from '@haft/tensor/internal';
import type { Named } from '../io/named-tensors.js';
import { contextOf, type ReadOptions, toPath } from '../io/read.js';
import { CONTROL, parseEdge, tensorName } from './body.js';
import type { DecodedGraph } from './decoded-graph.js';
import { feedProblem, feedsOf } from './feeds.js';
import { translate } from './op-kinds.js';
import { readGraph } from './read.js';
import { type Call, type Cut, Session, withFileName, withFileNameAsync } from './session.js';

/** A TensorFlow graph, any of whose tensors can be fed or fetched. No scope frees it. */
export interface Graph extends Disposable {
  /**
   * Computes `fetches`, such as `['logits:0']`, and only what they need. A fetch `'^name'` runs a node for its effect.
   * The results have the names that were asked for. It never blocks the event loop.
   */
  run(
    feeds: Named<Tensor>,
    fetches: readonly string[],
    options?: { readonly signal?: AbortSignal },
  ): Promise<Record<string, Tensor>>;
  /** As `run`, but on the calling thread's time. It also works inside `grad` and `jit`. */
  runSync(feeds: Named<Tensor>, fetches: readonly string[]): Record<string, Tensor>;
  /** Frees the weights and any variables and tables. */
  dispose(): void;
}

const MOST_PLACEHOLDERS_SHOWN = 20;

function withPlaceholders(graph: DecodedGraph, problem: string): Error {
  const placeholders = graph.body.nodes.filter((node) => translate(node.op)?.kind === 'placeholder');
  const lines = placeholders
    .slice(0, MOST_PLACEHOLDERS_SHOWN)
    .map((node) => `  ${node.name}:0: ${formatType(graph.placeholderType(node) as TensorSpec)}`);
  return invalidArgument([problem, ...(lines.length > 0 ? ['The placeholders are:', ...lines] : [])].join('\n'));
}

/** The types of the fed tensors, by `tensorName`. One that is not a placeholder may have any shape. */
function checkFeeds(graph: DecodedGraph, feeds: ReadonlyMap<string, Tensor>): Map<string, TensorSpec> {
  const specs = new Map<string, TensorSpec>();
  for (const [name, value] of feeds) {
    const edge = parseEdge(String(name));
    const node = edge.index === CONTROL || edge.output !== undefined ? undefined : graph.body.find(edge.node);
    const declared = node && graph.placeholderType(node);
    const exists = node !== undefined && (declared === undefined || edge.index === 0);
    const problem = exists ? feedProblem(name, value, declared) : `there is no tensor '${name}' to feed.`;
    if (problem !== undefined) throw withPlaceholders(graph, problem);
    if (specs.has(tensorName(edge))) throw invalidArgument(`'${tensorName(edge)}' is fed twice.`);
    specs.set(tensorName(edge), declared ?? { dtype: value.dtype, shape: null });
  }
  return specs;
}

function cutOf(graph: DecodedGraph, feeds: Cut['feeds'], fetches: readonly string[]): Cut {
  const unfed = graph.body.reach(fetches, feeds).filter((node) => translate(node.op)?.kind === 'placeholder');
  if (unfed.length === 0) return { name: 'graph', feeds, fetches };
  const names = unfed.slice(0, MOST_PLACEHOLDERS_SHOWN).map(({ name }) => `'${name}:0'`);
  throw withPlaceholders(graph, `these fetches need a value for ${names.join(', ')}.`);
}

function callOf({ graph }: Session, named: Named<Tensor>, fetches: readonly string[]): Call {
  if (!Array.isArray(fetches) || fetches.some((fetch) => typeof fetch !== 'string')) {
    throw invalidArgument(`the fetches must be a list of names, such as ['logits:0'], not ${describe(fetches)}.`);
  }
  const feeds = feedsOf(named);
  const specs = checkFeeds(graph, feeds);
  const distinct = [...new Set(fetches)];
  const key = JSON.stringify([[...specs].map(([name, { dtype }]) => [name, dtype]), distinct]);
  const outputs = distinct.filter((name) => !name.startsWith('^'));
  return { key, cut: () => cutOf(graph, specs, distinct), feeds: [...feeds.values()], outputs };
}

/** Reads a GraphDef, such as a frozen model, from a binary or text file. Its ops are checked when a run needs them. */
export async function loadGraphDef(file: string | URL, options?: ReadOptions): Promise<Graph> {
  const path = toPath(file, 'loadGraphDef');
  const context = contextOf(options, 'loadGraphDef') ?? defaultContext();
  const session = new Session(await readGraph(path), context);
  const dispose = (): void => session.dispose();
  return {
    async run(feeds, fetches, runOptions) {
      const signal = runOptions?.signal;
      checkSignal(signal, 'run');
      return withFileNameAsync(path, () => session.run(callOf(session, feeds, fetches), signal));
    },
    runSync: (feeds, fetches) => withFileName(path, () => session.runSync(callOf(session, feeds, fetches))),
    dispose,
    [Symbol.dispose]: dispose,
  };
}
