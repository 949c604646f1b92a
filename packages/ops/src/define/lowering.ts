import type { Node } from '@haft/compiler';
import { ConstantEvaluator, ProgramBuilder } from '@haft/compiler/internal';
import type { DType, HostTensor, Shape, StatusCode, TensorSpec, TensorType } from '@haft/core';
import { areCompatible, formatType, internalError, isHalf, isOpaque, numbersOf } from '@haft/core/internal';
import { type BoundOp, blameOp, byName } from './bind.js';
import { type InferenceInput, inferOutputs } from './infer.js';

/** Thrown when an op needs the elements of `node`, which differ from run to run. The caller starts over with them. */
export class ValueNeeded {
  constructor(readonly node: Node) {}
}

/** One more than the largest index, or 0 if there is none. */
export function lengthToHold(indices: HostTensor): number {
  let length = 0;
  for (const index of indices.data) length = Math.max(length, Number(index) + 1);
  return length;
}

/** Turns ops into one Program. A subclass connects it to the variables. */
export abstract class Lowering extends ProgramBuilder {
  protected readonly evaluator = new ConstantEvaluator();
  #opName = '';

  /** The value that a variable holds at this point of the program. It must be of `dtype`, if that is given. */
  abstract read(resource: Node, dtype?: DType): Node;

  /** The value must fit the type that the variable was declared with. */
  abstract write(resource: Node, value: Node): void;

  /** A program that fails changes no variable. This makes the writes so far stand, by ending the program after them. */
  abstract commitWrites(): void;

  /** The type of what a `resource` or `variant` node stands for, if known. */
  protected abstract contentOf(node: Node): TensorSpec | undefined;

  /** The node's value, if it is the same in every run. */
  fixedValue(node: Node): HostTensor | undefined {
    return isOpaque(node.dtype) ? undefined : this.evaluator.valueOf(node);
  }

  /** The node's value. If that varies from run to run, the program is compiled for each value. */
  value(node: Node): HostTensor {
    const value = this.evaluator.valueOf(node);
    if (value === undefined) throw new ValueNeeded(node);
    return value;
  }

  ints(node: Node): number[] {
    return numbersOf(this.value(node));
  }

  int(node: Node): number {
    return this.ints(node)[0];
  }

  /**
   * How long an axis must be for all of `indices` to lie on it. Where they are an input of the program, it is compiled
   * for each such length, not for each value.
   */
  lengthToHold(indices: Node): number {
    return lengthToHold(this.value(indices));
  }

  /** Half floats as float32. Other types stay as they are. */
  widen(x: Node): Node {
    return isHalf(x.dtype) ? this.cast(x, 'float32') : x;
  }

  override check(failed: Node, message: string, witness?: Node, code?: StatusCode): void {
    super.check(failed, `${this.#opName}: ${message}`, witness, code);
  }

  /** Fails the run unless every index lies in [0, limit). `what` names an index in the message. */
  checkIndices(indices: Node, limit: number, what = 'index'): void {
    const wide = this.cast(indices, 'int64');
    const failed = this.or(this.less(wide, 0), this.greaterEqual(wide, limit));
    this.check(failed, `${what} {} is not in [0, ${limit}).`, wide);
  }

  /** Validates an op's inputs, and adds its primitives. */
  lowerOp(op: BoundOp, inputs: readonly Node[]): Node[] {
    const { def } = op;
    const described = inputs.map((node) => this.#describe(node));
    const outputs = inferOutputs(op, described);
    this.#opName = def.name;
    try {
      const operands = def.keepsHalves ? inputs : inputs.map((node) => this.widen(node));
      const shapes = outputs.map((output) => output.shape as Shape);
      const results = def.lower?.(this, byName(op, operands), op.attrs, shapes) ?? [];
      return outputs.map((output, index) => this.#conform(results[index], output));
    } catch (error) {
      throw blameOp(error, op, inputs);
    }
  }

  #describe(node: Node): InferenceInput & TensorType {
    return {
      dtype: node.dtype,
      shape: node.shape,
      content: isOpaque(node.dtype) ? this.contentOf(node) : undefined,
      fixedValue: () => this.fixedValue(node),
      requiredValue: () => this.value(node),
    };
  }

  #conform(result: Node, expected: TensorSpec): Node {
    const rounded = isHalf(expected.dtype) ? this.cast(result, expected.dtype) : result;
    if (rounded.dtype !== expected.dtype || !areCompatible(rounded.shape, expected.shape)) {
      throw internalError(`it lowered to ${formatType(rounded)}, but its shape rule gave ${formatType(expected)}.`);
    }
    return rounded;
  }
}
