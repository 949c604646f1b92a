import { RecordedFunction } from '@haft/backend-graph/internal';
import type { AbstractFunction, ImmediateExecutionTensorHandle as Handle, ImmediateExecutionContext } from '@haft/core';
import { formatType, invalidArgument, numbersOf, sameShape } from '@haft/core/internal';
import { buildOps } from '@haft/ops/internal';
import { copyToContext } from '../transfer.js';
import { functionsOf } from './expand.js';

export const ALL_REDUCE = 'CrossReplicaSum';

const COMBINING_OPS: Readonly<Record<string, string>> = { sum: 'AddV2', max: 'Maximum', min: 'Minimum' };
const answers = new WeakMap<AbstractFunction, boolean>();

/** Whether the replicas have to meet somewhere in `fn`, so that none can run it alone. */
export function hasAllReduce(fn: AbstractFunction): boolean {
  let answer = answers.get(fn);
  if (answer === undefined) {
    const nodes = fn instanceof RecordedFunction ? fn.nodes : [];
    answer = nodes.some(({ op }) => op.def.name === ALL_REDUCE || functionsOf(op).some(hasAllReduce));
    answers.set(fn, answer);
  }
  return answer;
}

/** Each row of `assignment` lists the replicas of one group. */
function groupsOf(assignment: Handle, count: number): number[][] {
  const members = numbersOf(assignment.resolve());
  const isPartition = members.length === count && members.toSorted((a, b) => a - b).every((id, index) => id === index);
  if (assignment.numDims !== 2 || !isPartition) {
    throw invalidArgument(
      `${ALL_REDUCE}: group_assignment must be a matrix that names each of the ${count} replicas once, but it is ` +
        `${formatType(assignment)} and names ${members.join(', ')}.`,
    );
  }
  const [groups, size] = assignment.shape;
  return Array.from({ length: groups }, (_, group) => members.slice(group * size, (group + 1) * size));
}

/** A group's total is computed once, so its replicas get the same bits. The results are the caller's. */
export function allReduce(
  components: readonly Handle[],
  assignment: Handle,
  combine: string,
  contexts: readonly ImmediateExecutionContext[],
): Handle[] {
  const groups = groupsOf(assignment, contexts.length);
  return buildOps(contexts[0], (g) => {
    const moved = (handle: Handle, replica: number): Handle => g.adopt([copyToContext(handle, contexts[replica])])[0];
    const results: Handle[] = [];
    for (const group of groups) {
      const terms = group.map((replica) => moved(components[replica], 0));
      if (!terms.every((term) => sameShape(term.shape, terms[0].shape))) {
        throw invalidArgument(`${ALL_REDUCE}: the components differ in shape: ${terms.map(formatType).join(', ')}.`);
      }
      const total = terms.reduce((a, b) => g.op(COMBINING_OPS[combine], [a, b]) as Handle);
      for (const replica of group) results[replica] = moved(total, replica);
    }
    return results;
  });
}
