import { type Attrs, type AttrValue, NO_ATTRS } from './attrs.js';
import type { ImmediateExecutionContext } from './context.js';
import { routerFor } from './custom-device-router.js';
import type { DType } from './dtype.js';
import type { AbstractFunction } from './function.js';
import type { HostTensor } from './host-tensor.js';
import { isImmediateKind, isTracingKind, type OperationKind } from './kinds.js';
import { MAX_RANK, type PartialShape } from './shape.js';
import { invalidArgument } from './status.js';
import type { AbstractTensorHandle, ImmediateExecutionTensorHandle, TracingTensorHandle } from './tensor-handle.js';

function checkedShape(name: string, shape: PartialShape): PartialShape {
  if (shape !== null && shape.length > MAX_RANK) {
    throw invalidArgument(`Attribute ${name} has ${shape.length} axes, but a shape has at most ${MAX_RANK}.`);
  }
  return shape && [...shape];
}

const NO_INPUTS: readonly AbstractTensorHandle[] = [];

/**
 * One op being put together: `reset`, then inputs and attributes, then `execute`. It holds a reference to each input
 * until it has run or is released. The last value set for an attribute wins, and values are checked by `execute`.
 */
export abstract class AbstractOperation {
  abstract readonly kind: OperationKind;
  #name = '';
  #deviceName = '';
  #inputs = NO_INPUTS;
  #attrs = NO_ATTRS;

  /** The op type, such as `MatMul`, or the name of a registered function. */
  get name(): string {
    return this.#name;
  }

  /** The device asked for. */
  get deviceName(): string {
    return this.#deviceName;
  }

  /** Flat, with lists spliced in. */
  get inputs(): readonly AbstractTensorHandle[] {
    return this.#inputs;
  }

  get attrs(): Attrs {
    return this.#attrs;
  }

  /** Picks the op, and drops all earlier state. */
  reset(name: string, deviceName = ''): void {
    this.dropInputs();
    this.#name = name;
    this.#attrs = NO_ATTRS;
    this.#deviceName = '';
    if (deviceName !== '') this.setDeviceName(deviceName);
  }

  /** Replaces the request for a device. */
  setDeviceName(deviceName: string): void {
    this.#deviceName = deviceName;
  }

  addInput(input: AbstractTensorHandle): void {
    this.addInputs([input]);
  }

  /** Feeds the next declared input, which must be a list, and sets the attribute that gives its length. */
  addInputList(inputs: readonly AbstractTensorHandle[]): void {
    this.addInputs([...inputs]);
  }

  /** Adds flat inputs, as `addInput` on each would. The array must not change afterwards. */
  addInputs(inputs: readonly AbstractTensorHandle[]): void {
    for (let i = 0; i < inputs.length; i++) {
      if (inputs[i].refCount === 0) throw invalidArgument(`${this.#name}: input ${i} was already released.`);
    }
    for (let i = 0; i < inputs.length; i++) inputs[i].ref();
    this.#inputs = this.#inputs.length === 0 ? inputs : [...this.#inputs, ...inputs];
  }

  /** Sets several attributes of any kinds. The record must not change afterwards. */
  setAttrs(attrs: Attrs): void {
    this.#attrs = this.#attrs === NO_ATTRS ? attrs : { ...this.#attrs, ...attrs };
  }

  setAttrString(name: string, value: string): void {
    this.#setAttr(name, value);
  }

  setAttrInt(name: string, value: number | bigint): void {
    this.#setAttr(name, value);
  }

  setAttrFloat(name: string, value: number): void {
    this.#setAttr(name, value);
  }

  setAttrBool(name: string, value: boolean): void {
    this.#setAttr(name, value);
  }

  setAttrType(name: string, value: DType): void {
    this.#setAttr(name, value);
  }

  setAttrShape(name: string, value: PartialShape): void {
    this.#setAttr(name, checkedShape(name, value));
  }

  setAttrTensor(name: string, value: HostTensor): void {
    this.#setAttr(name, value);
  }

  /** Takes a function, or another operation that lends its name and attributes. */
  setAttrFunction(name: string, value: AbstractFunction | AbstractOperation): void {
    this.#setAttr(name, functionAttr(value));
  }

  setAttrFunctionName(name: string, functionName: string): void {
    this.#setAttr(name, { name: functionName, attrs: NO_ATTRS });
  }

  setAttrStringList(name: string, values: readonly string[]): void {
    this.#setAttr(name, [...values]);
  }

  setAttrIntList(name: string, values: readonly (number | bigint)[]): void {
    this.#setAttr(name, [...values]);
  }

  setAttrFloatList(name: string, values: readonly number[]): void {
    this.#setAttr(name, [...values]);
  }

  setAttrBoolList(name: string, values: readonly boolean[]): void {
    this.#setAttr(name, [...values]);
  }

  setAttrTypeList(name: string, values: readonly DType[]): void {
    this.#setAttr(name, [...values]);
  }

  setAttrShapeList(name: string, values: readonly PartialShape[]): void {
    const shapes = values.map((shape) => checkedShape(name, shape));
    this.#setAttr(name, shapes);
  }

  setAttrFunctionList(name: string, values: readonly (AbstractFunction | AbstractOperation)[]): void {
    this.#setAttr(name, values.map(functionAttr));
  }

  /** Runs or records the op. Each output carries one reference, the caller's. Success drops the inputs. */
  abstract execute(): AbstractTensorHandle[];

  /** Ends the operation's life. */
  release(): void {
    this.dropInputs();
  }

  protected dropInputs(): void {
    const inputs = this.#inputs;
    this.#inputs = NO_INPUTS;
    for (let i = 0; i < inputs.length; i++) inputs[i].unref();
  }

  #setAttr(name: string, value: AttrValue): void {
    this.setAttrs({ [name]: value });
  }
}

function functionAttr(value: AbstractFunction | AbstractOperation): AttrValue {
  return value instanceof AbstractOperation ? { name: value.name, attrs: value.attrs } : value;
}

/** Adds a node to a trace. */
export abstract class TracingOperation extends AbstractOperation {
  static classof(operation: AbstractOperation): operation is TracingOperation {
    return isTracingKind(operation.kind);
  }

  /** Suggests a name for the node, after `reset` and at most once. The default is the op type. */
  abstract setOpName(name: string): void;

  abstract override execute(): TracingTensorHandle[];
}

/** Runs, or queues, at once. It keeps its attributes after `execute`, so it can be fed and run again. */
export abstract class ImmediateExecutionOperation extends AbstractOperation {
  static classof(operation: AbstractOperation): operation is ImmediateExecutionOperation {
    return isImmediateKind(operation.kind);
  }

  abstract override execute(): ImmediateExecutionTensorHandle[];

  /** @internal The first step of `execute`: runs the op if its request or an input involves a custom device. */
  protected executeIfCustom(context: ImmediateExecutionContext): ImmediateExecutionTensorHandle[] | undefined {
    const request = super.deviceName;
    const outputs = routerFor(context, request, this.inputs)?.execute(this, request, context);
    if (outputs !== undefined) this.dropInputs();
    return outputs;
  }
}
