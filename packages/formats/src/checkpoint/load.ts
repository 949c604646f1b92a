import { StatusError } from '@haft/core';
import { areCompatible, formatType } from '@haft/core/internal';
import { defaultContext, keep, Tensor, type Variable } from '@haft/tensor';
import { checkVariables, entriesOf, type Named } from '../io/named-tensors.js';
import { toPath } from '../io/read.js';
import { locate } from './locate.js';
import { CheckpointReader } from './reader.js';

const OP = 'loadCheckpoint';

type Targets = readonly (readonly [string, Variable])[];

function checkFit({ path, entries }: CheckpointReader, targets: Targets): void {
  const problems = targets.flatMap(([key, { dtype, partialShape: shape }]) => {
    const saved = entries.get(key);
    if (saved === undefined) return `'${key}' is missing`;
    if (saved.dtype === dtype && areCompatible(saved.shape, shape)) return [];
    return `'${key}' is ${formatType(saved)} in the checkpoint, but the variable is ${formatType({ dtype, shape })}`;
  });
  if (problems.length === 0) return;
  throw new StatusError(
    targets.every(([key]) => entries.has(key)) ? 'INVALID_ARGUMENT' : 'NOT_FOUND',
    [`${OP}: ${path} does not fit the variables, so none was changed.`, ...problems].join('\n  ') +
      '\nTo see what it holds, use (await openCheckpoint(path)).entries.',
  );
}

/**
 * Assigns to each variable the tensor that has its name as key. Other keys are ignored. Either every variable changes,
 * at one moment, or none does. `path` is as for `openCheckpoint`.
 */
export async function loadCheckpoint(path: string | URL, variables: Named<Variable>): Promise<void> {
  const targets = entriesOf(variables, OP);
  checkVariables(targets, OP);
  const reader = await CheckpointReader.at(await locate(toPath(path, OP)));
  checkVariables(targets, OP);
  checkFit(reader, targets);
  const values: Tensor[] = [];
  try {
    for (const [key, { context = defaultContext() }] of targets) {
      values.push(keep(new Tensor(await reader.readHandle(key, context))));
    }
    checkVariables(targets, OP);
    for (const [i, [, target]] of targets.entries()) target.assign(values[i]);
  } finally {
    for (const value of values) value.dispose();
  }
}
