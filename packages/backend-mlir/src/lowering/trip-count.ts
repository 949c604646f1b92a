// Runs the counting part of a loop ahead of time, to learn how much room its lists need and how long they end up.

import type { Node } from '@haft/compiler';
import { ConstantEvaluator } from '@haft/compiler/internal';
import type { HostTensor } from '@haft/core';
import { isTrackable } from '@haft/ops/internal';
import type { ModuleLowering, Region } from './module-lowering.js';

const MOST_ITERATIONS = 2 ** 16;

export interface Trips {
  readonly count: number;
  /** What some of the carried tensors are at the end, by their positions. */
  readonly finals: ReadonlyMap<number, HostTensor>;
}

/** The values of `nodes` if some parameters had these values. */
function evaluateWith(p: ModuleLowering, nodes: readonly Node[], given: ReadonlyMap<Node, HostTensor>): HostTensor[] {
  const copies = new Map<Node, Node>();
  const copy = (node: Node): Node => {
    let result = copies.get(node);
    if (result === undefined) {
      const tensor = given.get(node) ?? p.fixedValue(node);
      const { dtype, shape } = node;
      result = tensor
        ? { primitive: 'constant', params: { tensor }, operands: [], dtype, shape }
        : { ...node, operands: node.operands.map(copy) };
      copies.set(node, result);
    }
    return result;
  };
  const evaluator = new ConstantEvaluator();
  return nodes.map((node) => evaluator.valueOf(copy(node)) as HostTensor);
}

/** Undefined if the condition depends on anything but constants and what the loop computes from them. */
export function countTrips(p: ModuleLowering, initial: readonly Node[], test: Region, body: Region): Trips | undefined {
  /** The positions of the carried tensors that `node` follows from, through any number of iterations. */
  const sourcesOf = (node: Node, region: Region): Set<number> | undefined => {
    const sources = new Set(p.inputsOf(node).map((input) => region.parameters.indexOf(input)));
    for (const source of sources) {
      if (source < 0 || p.inputsOf(initial[source]).length > 0) return undefined;
      for (const input of p.inputsOf(body.results[source])) sources.add(body.parameters.indexOf(input));
    }
    return sources;
  };
  const deciding = sourcesOf(test.results[0], test);
  if (deciding === undefined) return undefined;
  const counters = body.parameters.filter(isTrackable).flatMap((parameter) => {
    const sources = [...(sourcesOf(parameter, body) ?? [])];
    return sources.every((source) => isTrackable(initial[source])) ? sources : [];
  });

  const followed = [...new Set([...deciding, ...counters])];
  const steps = followed.map((position) => body.results[position]);
  let values = followed.map((position) => p.value(initial[position]));
  const bind = ({ parameters }: Region): Map<Node, HostTensor> =>
    new Map(followed.map((position, index) => [parameters[position], values[index]]));
  for (let count = 0; count <= MOST_ITERATIONS; count++) {
    if (!evaluateWith(p, test.results, bind(test))[0].data[0]) {
      return { count, finals: new Map(followed.map((position, index) => [position, values[index]])) };
    }
    values = evaluateWith(p, steps, bind(body));
  }
  return undefined;
}
