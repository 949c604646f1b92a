import type { HostTensor, PartialShape, ValueSpec } from '@haft/core';
import { elementCount, isFullyKnown, isInteger, MAX_RANK, numbersOf } from '@haft/core/internal';
import { type BoundOp, blameOp, byName, flatInputNames } from './bind.js';
import type { Args, Named, Operand, OutputShape, PartialInts } from './op-def.js';

/** Integer tensors up to this size, enough for the paddings of any rank, are followed through a trace. */
const MAX_TRACKED_INTEGERS = 2 * MAX_RANK;

/** An input to inference, with whatever is known of its value. */
export interface InferenceInput extends ValueSpec {
  readonly knownIntegers?: PartialInts;
  /** The value, if it is the same in every run. */
  fixedValue?(): HostTensor | undefined;
  /** The value, which the caller cannot do without. Absent while tracing. */
  requiredValue?(): HostTensor;
}

export function isTrackable({ dtype, shape }: ValueSpec): boolean {
  return isInteger(dtype) && isFullyKnown(shape) && elementCount(shape) <= MAX_TRACKED_INTEGERS;
}

function toOperand(input: InferenceInput, name: string): Operand<PartialShape> {
  const { dtype, shape, content } = input;
  const value = (): HostTensor | undefined => input.requiredValue?.() ?? input.fixedValue?.();
  const intsOf = (known: HostTensor | undefined): PartialInts | undefined => {
    if (known !== undefined) return numbersOf(known);
    if (input.knownIntegers !== undefined) return input.knownIntegers;
    return isTrackable(input) ? new Array<null>(elementCount(shape as number[])).fill(null) : undefined;
  };
  return {
    name,
    dtype,
    shape,
    content,
    value,
    ints: () => intsOf(value()),
    intsIfFixed: () => intsOf(input.fixedValue?.()),
  };
}

function operandsOf(op: BoundOp, inputs: readonly InferenceInput[]): Named<Args, Operand<PartialShape>> {
  const names = flatInputNames(op);
  const operands = inputs.map((input, index) => toOperand(input, names[index]));
  return byName(op, operands);
}

function outputShapes(op: BoundOp, inputs: readonly InferenceInput[]): readonly OutputShape[] | undefined {
  const { def, attrs } = op;
  if (def.partialShapes) return def.partialShapes(operandsOf(op, inputs), attrs);
  if (inputs.some((input) => input.shape === null)) return undefined;
  return def.shapes?.(operandsOf(op, inputs) as Named<Args, Operand>, attrs);
}

/** Runs the op's shape rule, which throws if the inputs do not fit. */
export function inferOutputs(op: BoundOp, inputs: readonly InferenceInput[]): ValueSpec[] {
  try {
    const shapes = outputShapes(op, inputs);
    return op.outputDTypes.map((dtype, index): ValueSpec => {
      const shape = shapes?.[index] ?? null;
      return shape !== null && 'content' in shape ? { dtype, ...shape } : { dtype, shape };
    });
  } catch (error) {
    throw blameOp(error, op, inputs);
  }
}

/** What a trace can tell of the elements of the op's first output. */
export function inferIntegers(
  op: BoundOp,
  inputs: readonly InferenceInput[],
  output: ValueSpec,
): PartialInts | undefined {
  return op.def.integers && isTrackable(output) ? op.def.integers(operandsOf(op, inputs), op.attrs) : undefined;
}
