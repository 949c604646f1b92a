// Ops between the replicas of a parallel device, which runs them itself. Any other device is a single replica.

import { attr, defineOp, invalidArgument, list, REALS, requireRank } from '../define/index.js';

function requireOneReplica(count: number): void {
  if (count === 1) return;
  throw invalidArgument(`it is for ${count} replicas, so it has to run on a parallel device of that many.`);
}

/** Makes one tensor of a value for each replica. */
export const TPUReplicatedInput = defineOp('TPUReplicatedInput', {
  inputs: { inputs: list('T') },
  outputs: { output: 'T' },
  attrs: {
    N: attr.int(),
    T: attr.type(),
    is_mirrored_variable: attr.bool(false),
    index: attr.int(-1),
    is_packed: attr.bool(false),
  },
  partialShapes({ inputs }) {
    requireOneReplica(inputs.length);
    return [inputs[0].shape];
  },
  keepsHalves: true,
  lower: (_, { inputs }) => inputs,
  gradient: (_, { dy }) => ({ inputs: [dy] }),
});

/** Gives each replica's value. */
export const TPUReplicatedOutput = defineOp('TPUReplicatedOutput', {
  inputs: { input: 'T' },
  outputs: { outputs: list('T', 'num_replicas') },
  attrs: { num_replicas: attr.int(), T: attr.type() },
  partialShapes({ input }, { num_replicas }) {
    requireOneReplica(num_replicas);
    return [input.shape];
  },
  keepsHalves: true,
  lower: (_, { input }) => [input],
  gradient: (_, { dy }) => ({ input: dy }),
});

/** Gives each replica the total of its group, which is a row of `group_assignment`. */
export const CrossReplicaSum = defineOp('CrossReplicaSum', {
  inputs: { input: 'T', group_assignment: 'int32' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(REALS), _combine: attr.oneOf(['sum', 'max', 'min'], 'sum') },
  partialShapes({ input, group_assignment }) {
    requireRank(group_assignment, 2);
    return [input.shape];
  },
  keepsHalves: true,
  lower(_, { input, group_assignment: { shape } }) {
    requireOneReplica(shape[0] * shape[1]);
    return [input];
  },
  gradient(g, { inputs: { input, group_assignment }, attrs, y, dy }) {
    const total = g.op('CrossReplicaSum', [dy, group_assignment]);
    if (attrs._combine === 'sum') return { input: total };
    // Replicas that tie share the gradient.
    const won = g.cast(g.binary('Equal', input, y), input.dtype);
    return { input: g.div(g.mul(won, total), g.op('CrossReplicaSum', [won, group_assignment])) };
  },
});
