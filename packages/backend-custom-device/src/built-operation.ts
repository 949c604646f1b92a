import { escapedTensorError } from '@haft/backend-graph/internal';
import {
  AbstractFunction,
  type AbstractOperation,
  type Attrs,
  type AttrValue,
  type ImmediateExecutionTensorHandle as Handle,
  type ImmediateExecutionContext,
} from '@haft/core';
import { executeOp, hasValue } from '@haft/core/internal';
import { findOp } from '@haft/ops/internal';
import type { CustomOperation } from './protocol.js';

/** What a device is shown of an op. It cannot change the op, and the op's later life does not change it. */
export class BuiltOperation implements CustomOperation {
  readonly name: string;
  readonly inputs: readonly Handle[];
  readonly attrs: Attrs;

  constructor(
    operation: AbstractOperation,
    readonly deviceName: string,
    readonly context: ImmediateExecutionContext,
  ) {
    this.name = operation.name;
    this.attrs = operation.attrs;
    this.inputs = operation.inputs.map((input) => {
      if (hasValue(input)) return input;
      throw escapedTensorError(input);
    });
  }

  run(inputs: readonly Handle[], context = this.context): Handle[] {
    const { name, attrs } = context === this.context ? this : withFunctionsResolved(this);
    return executeOp(context, name, [...inputs], attrs) as Handle[];
  }
}

/** The same op, holding the functions that it only named, since no other context knows their names. */
export function withFunctionsResolved({ name, attrs, context }: CustomOperation): { name: string; attrs: Attrs } {
  const def = findOp(name);
  if (def === undefined) return { name: 'StatefulPartitionedCall', attrs: { f: context.findFunction(name) } };
  const resolve = (value: AttrValue): AttrValue => {
    if (Array.isArray(value)) return value.map(resolve);
    if (value instanceof AbstractFunction) return value;
    const reference = typeof value === 'string' ? value : (value as { name?: string } | null)?.name;
    return context.findFunction(reference ?? '') ?? value;
  };
  const functions = Object.entries(attrs).flatMap(([key, value]) =>
    value !== undefined && def.attrs[key]?.kind.includes('func') ? [[key, resolve(value)]] : [],
  );
  return { name, attrs: functions.length === 0 ? attrs : { ...attrs, ...Object.fromEntries(functions) } };
}
