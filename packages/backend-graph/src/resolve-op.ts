import type { AbstractContext, AbstractOperation, AbstractTensorHandle, Attrs } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { declaredLength, findOp, type OpDef, StatefulPartitionedCall } from '@haft/ops/internal';

/** The op that a name stands for, which may be a call of a registered function. */
export function resolveOp(
  context: AbstractContext,
  name: string,
  attrs: Attrs,
): { def: OpDef; attrs: Attrs } | undefined {
  const def = findOp(name);
  if (def !== undefined) return { def, attrs };
  const f = context.findFunction(name);
  return f && { def: StatefulPartitionedCall, attrs: { f } };
}

/** The attributes that say that `list` feeds the operation's next declared input. */
export function listAttrs({ name, inputs, attrs }: AbstractOperation, list: readonly AbstractTensorHandle[]): Attrs {
  let position = 0;
  for (const [input, arg] of Object.entries(findOp(name)?.inputs ?? {})) {
    const length = declaredLength(arg, attrs);
    if (position < inputs.length || length === 0) {
      position += length ?? Infinity;
    } else if (typeof arg === 'string') {
      throw invalidArgument(`${name}: the input ${input} is not a list.`);
    } else {
      return 'types' in arg ? { [arg.types]: list.map((handle) => handle.dtype) } : { [arg.count]: list.length };
    }
  }
  throw invalidArgument(`${name}: it has no further input that is a list.`);
}
