import type { TensorSpec } from '@haft/core';
import { formatType, invalidArgument } from '@haft/core/internal';
import { parseEdge, tensorName } from '../graph/body.js';
import { type Proto, toDType, toMap, toPartialShape } from '../proto/index.js';

export const DEFAULT_SIGNATURE = 'serving_default';

/** The inputs and outputs of one of a model's entry points, by name. A `null` size is free. */
export interface ModelSignature {
  readonly inputs: Readonly<Record<string, TensorSpec>>;
  readonly outputs: Readonly<Record<string, TensorSpec>>;
}

/** An input or output, and the tensor of the graph that it stands for. */
export interface Port {
  readonly tensor: string;
  readonly spec: TensorSpec;
}

export interface Signature {
  readonly name: string;
  readonly inputs: ReadonlyMap<string, Port>;
  readonly outputs: ReadonlyMap<string, Port>;
  /** The values of inputs that may be left out. */
  readonly defaults: ReadonlyMap<string, Proto<'TensorProto'>>;
}

function port(name: string, { dtype, shape }: TensorSpec): Port {
  return { tensor: tensorName(parseEdge(name)), spec: Object.freeze({ dtype, shape: shape && Object.freeze(shape) }) };
}

/** A sparse or ragged tensor is passed as its parts. */
function portsOf(key: string, { encoding, dtype, tensorShape }: Proto<'TensorInfo'>): [string, Port][] {
  if (encoding.case === 'compositeTensor') {
    return encoding.value.components.flatMap((component, index) => portsOf(`${key}/${index}`, component));
  }
  const subject = `the signature's tensor '${key}'`;
  const spec = { dtype: toDType(dtype, subject), shape: tensorShape ? toPartialShape(tensorShape, subject) : null };
  if (encoding.case === 'name') return [[key, port(encoding.value, spec)]];
  if (encoding.case === undefined) throw invalidArgument(`${subject} names no tensor of the graph.`);
  const rank = spec.shape?.length ?? null;
  return [
    [`${key}/indices`, port(encoding.value.indicesTensorName, { dtype: 'int64', shape: [null, rank] })],
    [`${key}/values`, port(encoding.value.valuesTensorName, { dtype: spec.dtype, shape: [null] })],
    [`${key}/dense_shape`, port(encoding.value.denseShapeTensorName, { dtype: 'int64', shape: [rank] })],
  ];
}

/** Maps have no order in a file, so names are sorted. */
export function sortedByName<T>(entries: Iterable<readonly [string, T]>): Map<string, T> {
  return new Map([...entries].sort(([a], [b]) => (a < b ? -1 : Number(a > b))));
}

export function toSignature(name: string, { inputs, outputs, defaults }: Proto<'SignatureDef'>): Signature {
  const ports = (entries: typeof inputs): Map<string, Port> =>
    new Map([...sortedByName(toMap(entries))].flatMap(([key, info]) => portsOf(key, info)));
  return { name, inputs: ports(inputs), outputs: ports(outputs), defaults: toMap(defaults) };
}

/** A frozen object in which no name is inherited. */
export function toRecord<T>(entries: Iterable<readonly [string, T]>): Readonly<Record<string, T>> {
  return Object.freeze(Object.setPrototypeOf(Object.fromEntries(entries), null));
}

export function describeSignatures(signatures: Iterable<Signature>): Readonly<Record<string, ModelSignature>> {
  const specs = (ports: Signature['inputs']): ModelSignature['inputs'] =>
    Object.freeze(Object.fromEntries([...ports].map(([key, { spec }]) => [key, spec])));
  return toRecord(
    Array.from(signatures, ({ name, inputs, outputs }) => [name, { inputs: specs(inputs), outputs: specs(outputs) }]),
  );
}

/** `name(x: float32[?, 3]) -> (y: float32[?])`, as messages show a signature. */
export function formatSignature({ name, inputs, outputs }: Signature): string {
  const list = (ports: Signature['inputs']): string =>
    [...ports].map(([key, { spec }]) => `${key}: ${formatType(spec)}`).join(', ');
  return `${name}(${list(inputs)}) -> (${list(outputs)})`;
}
