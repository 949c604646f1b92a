import { invalidArgument } from '@haft/core/internal';
import { type Proto, toMap } from '../../proto/index.js';
import { Body, parseEdge } from '../body.js';
import { Linker } from './link.js';
import type { Functions } from './outputs.js';
import { needsRewrite, runPasses } from './passes.js';
import { Rewrite } from './rewrite.js';
import { type Edge, malformed, output } from './vertex.js';

type FunctionDef = Proto<'FunctionDef'>;

/** As `functionalize`, for a function. The first result replaces it, and the rest are new. */
export function functionalizeFunction(definition: FunctionDef, functions: Functions): FunctionDef[] {
  const { signature, nodeDef, ret, controlRet } = definition;
  if (signature === undefined || !nodeDef.some(needsRewrite)) return [definition];
  const body = new Body(nodeDef, `the function ${signature.name}`);
  const args = new Map(signature.inputArg.map((arg) => [arg.name, arg]));
  const rewrite = new Rewrite((name) => body.find(name) !== undefined || args.has(name), functions);
  const parameters = new Map([...args].map(([name, { type }]) => [name, rewrite.parameter(type, name)]));
  const linker = new Linker(body);
  const read = (input: string): Edge => {
    const edge = parseEdge(input);
    const parameter = parameters.get(edge.node);
    if (parameter !== undefined) return output(parameter);
    const from = linker.vertexNamed(edge.node);
    const groups = rewrite.outputsOf(from);
    const position =
      edge.output === undefined || groups.length < 2 ? 0 : groups.findIndex(({ name }) => name === edge.output);
    if (position < 0) throw malformed(from, `has no output '${edge.output}'`);
    return output(
      from,
      groups.slice(0, position).reduce((port, { count }) => port + count, edge.index),
    );
  };
  const returned = toMap(ret);
  const results = signature.outputArg.map(({ name }) => {
    const result = returned.get(name);
    if (result !== undefined && !result.startsWith('^')) return result;
    throw invalidArgument(`${body.subject} does not say what its output '${name}' is.`);
  });
  const wanted = [...results, ...controlRet.map(({ value }) => `^${value}`)];
  const sink = linker.link(wanted, read, (name) => (parameters.has(name) ? undefined : linker.vertexNamed(name)));
  runPasses(rewrite, sink);
  return [rewrite.functionOf(signature, sink), ...rewrite.made];
}
