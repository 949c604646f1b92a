import type { Proto } from '../../proto/index.js';
import { Body, parseEdge, tensorName } from '../body.js';
import { typesAttr } from './attrs.js';
import { Linker } from './link.js';
import type { Functions } from './outputs.js';
import { needsRewrite, runPasses } from './passes.js';
import { nodesOf, Rewrite } from './rewrite.js';
import { type Edge, getOrAdd, malformed, ordered, output, PARAMETER, sinkOf, type Vertex, vertex } from './vertex.js';

type GraphDef = Proto<'GraphDef'>;

/** More than any op has. It keeps a fetch such as `x:1000000000` from costing anything. */
const MAX_PORT = 2 ** 16;

/** What a caller asked for by one node's name. */
interface Request {
  readonly node: Vertex;
  readonly tensors: Map<number, Edge>;
}

/** A node with the name that the caller knows, unless the original still serves. */
function aliasFor(rewrite: Rewrite, { node, tensors }: Request, after: readonly Vertex[], remains: boolean): Vertex[] {
  const isIntact = [...tensors].every(([port, edge]) => edge.from === node && edge.port === port);
  if (remains && isIntact) return [];
  const { name } = node;
  node.name = rewrite.freshName(name);
  if (tensors.size === 0) return [vertex(name, 'NoOp', [], {}, after)];
  const last = Math.max(...tensors.keys());
  if (last > MAX_PORT) throw malformed({ name, op: node.op }, `has no output ${last}`);
  const inputs = Array.from({ length: last + 1 }, (_, port) => tensors.get(port) ?? (tensors.get(last) as Edge));
  return [vertex(name, 'IdentityN', inputs, { T: typesAttr(inputs.map((edge) => rewrite.valueTypeOf(edge))) })];
}

/**
 * A graph that gives the same `fetches` from the same `feeds` without TensorFlow 1's control flow. Both are tensor
 * names, and a fetch `^name` only runs its node. It is `graph` itself if the fetches need no such control flow.
 * The new functions follow the library's own, and have no name that is in `functions`.
 */
export function functionalize(
  graph: GraphDef,
  feeds: readonly string[],
  fetches: readonly string[],
  functions?: Functions,
): GraphDef {
  if (!graph.node.some(needsRewrite)) return graph;
  const body = new Body(graph.node, 'the graph');
  const library = graph.library ?? { function: [], gradient: [] };
  const known = functions ?? new Map(library.function.map((each) => [each.signature?.name, each]));
  const rewrite = new Rewrite((name) => body.find(name) !== undefined, known);
  const linker = new Linker(body);
  const fed = new Map(
    feeds.map(parseEdge).map((edge) => {
      const { op, attr } = linker.nodeNamed(edge.node);
      const type = rewrite.typeOf(output({ ...vertex(edge.node, op), attr }, edge.index));
      return [tensorName(edge), rewrite.parameter(type, tensorName(edge))];
    }),
  );
  const read = (tensor: string): Edge => {
    const edge = parseEdge(tensor);
    const parameter = fed.get(tensorName(edge));
    return parameter ? output(parameter) : output(linker.vertexNamed(edge.node), edge.index);
  };
  const wait = (name: string): Vertex | undefined =>
    linker.nodeNamed(name).op.startsWith('Placeholder') && fed.has(`${name}:0`) ? undefined : linker.vertexNamed(name);

  const isTarget = (fetch: string): boolean => fetch.startsWith('^');
  const tensors = fetches.filter((fetch) => !isTarget(fetch) && read(fetch).from.op !== PARAMETER);
  const sink = linker.link([...tensors, ...fetches.filter(isTarget)], read, wait);
  if (![...linker.vertices.values()].some(needsRewrite)) return graph;

  const requests = new Map<Vertex, Request>();
  const requestOf = (node: Vertex): Request => getOrAdd(requests, node, () => ({ node, tensors: new Map() }));
  const originals = sink.inputs;
  // Each target gets a node of its own to follow it into a branch, if that is where it goes.
  const followers = new Map(sink.controls.map((node) => [requestOf(node).node, rewrite.add(node, 'ControlTrigger')]));
  for (const [node, follower] of followers) follower.controls = [node];
  sink.controls = [...followers.values()];
  runPasses(rewrite, sink);

  for (const [index, { from, port }] of originals.entries()) requestOf(from).tensors.set(port, sink.inputs[index]);
  const kept = new Set(ordered(sink));
  const aliases = [...requests.values()].flatMap((request) => {
    const follower = followers.get(request.node);
    return aliasFor(rewrite, request, follower ? [follower] : [], kept.has(request.node));
  });
  const node = nodesOf(sinkOf(sink.inputs, [...sink.controls, ...aliases]));
  const names = new Set(node.map(({ name }) => name));
  const fedNodes = new Set(feeds.map((feed) => linker.nodeNamed(parseEdge(feed).node)));
  return {
    ...graph,
    node: [...node, ...[...fedNodes].filter(({ name }) => !names.has(name))],
    library: { ...library, function: [...library.function, ...rewrite.made] },
  };
}
