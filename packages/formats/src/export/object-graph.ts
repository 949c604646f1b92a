// The Python objects that `tf.saved_model.load` makes, and their twins in the checkpoint.

import { dataTypeOf, encodeProto, type Init, type Proto, shapeProtoOf } from '../proto/index.js';
import { type BoundFunction, type NamedSpec, parameterName } from './bound-function.js';
import type { Capture, CapturedVariable } from './captures.js';
import { toEntries } from './nodes.js';

type Kind = Init<Proto<'SavedObject'>>['kind'];
type Structure = Init<Proto<'StructuredValue'>>;
type Children = Iterable<readonly [name: string, id: number]>;

interface SavedObject {
  readonly kind: Kind;
  readonly children: Init<Proto<'ObjectReference'>>[];
  readonly variable?: CapturedVariable;
}

export function checkpointKey({ name }: CapturedVariable): string {
  return `${name}/.ATTRIBUTES/VARIABLE_VALUE`;
}

function userObject(identifier: string): Kind {
  return { case: 'userObject', value: { identifier, version: { producer: 1, minConsumer: 1 } } };
}

function tuple(values: readonly Structure[]): Structure {
  return { kind: { case: 'tupleValue', value: { values } } };
}

function tensorSpec({ name, dtype, shape }: NamedSpec): Structure {
  return { kind: { case: 'tensorSpecValue', value: { name, dtype: dataTypeOf(dtype), shape: shapeProtoOf(shape) } } };
}

function dictionary(specs: readonly NamedSpec[], keyOf = (name: string): string => name): Structure {
  const fields = specs.map((spec): [string, Structure] => [keyOf(spec.name), tensorSpec(spec)]);
  return { kind: { case: 'dictValue', value: { fields: toEntries(fields) } } };
}

/** Each method that adds an object gives its id. */
export class ObjectGraph {
  static readonly ROOT = 0;

  readonly #objects: SavedObject[] = [{ kind: userObject('_generic_user_object'), children: [] }];
  readonly #functions = new Map<string, Init<Proto<'SavedConcreteFunction'>>>();
  readonly #ids = new Map<Capture, number>();

  get proto(): Init<Proto<'SavedObjectGraph'>> {
    const nodes = this.#objects.map(({ kind, children }) => ({ kind, children }));
    return { nodes, concreteFunctions: toEntries(this.#functions) };
  }

  /** What the checkpoint holds under `_CHECKPOINTABLE_OBJECT_GRAPH`. */
  encodeForCheckpoint(): Uint8Array {
    const nodes = this.#objects.map(({ children, variable }) => ({
      children,
      attributes: variable && [
        { name: 'VARIABLE_VALUE', fullName: variable.name, checkpointKey: checkpointKey(variable) },
      ],
    }));
    return encodeProto('TrackableObjectGraph', { nodes });
  }

  idOf(capture: Capture): number {
    return this.#ids.get(capture) as number;
  }

  /** `node` is what stands for it in the graph. */
  addCapture(capture: Capture, node: string): number {
    const id = this.#add(ObjectGraph.#describe(capture, node));
    this.#ids.set(capture, id);
    return id;
  }

  /** A list of captures that have been added. */
  addList(captures: readonly Capture[]): number {
    const id = this.#add({ kind: userObject('trackable_list_wrapper'), children: [] });
    return this.attach(
      id,
      captures.map((capture, index) => [String(index), this.idOf(capture)]),
    );
  }

  addSignatures(functions: Children): number {
    return this.attach(this.#add({ kind: userObject('signature_map'), children: [] }), functions);
  }

  /** `name` is that of the FunctionDef. With `isBare`, it returns its one result by itself. */
  addFunction(name: string, { inputs, outputs, captures }: Omit<BoundFunction, 'fn'>, isBare = false): number {
    this.#functions.set(name, {
      boundInputs: captures.map((capture) => this.idOf(capture)),
      canonicalizedInputSignature: tuple([tuple([]), dictionary(inputs, parameterName)]),
      outputSignature: isBare ? tensorSpec(outputs[0]) : dictionary(outputs),
    });
    const value = {
      concreteFunctionName: name,
      argumentKeywords: inputs.map((input) => input.name),
      allowedPositionalArguments: inputs.length === 1 ? 1n : 0n,
    };
    return this.#add({ kind: { case: 'bareConcreteFunction', value }, children: [] });
  }

  attach(parent: number, children: Children): number {
    for (const [localName, nodeId] of children) this.#objects[parent].children.push({ localName, nodeId });
    return parent;
  }

  #add(object: SavedObject): number {
    return this.#objects.push(object) - 1;
  }

  static #describe(capture: Capture, node: string): SavedObject {
    if (capture.kind === 'table') return { kind: { case: 'resource', value: {} }, children: [] };
    if (capture.kind === 'constant') return { kind: { case: 'constant', value: { operation: node } }, children: [] };
    const { name, type, trainable } = capture;
    const value = { name, trainable, dtype: dataTypeOf(type.dtype), shape: shapeProtoOf(type.shape) };
    return { kind: { case: 'variable', value }, children: [], variable: capture };
  }
}
