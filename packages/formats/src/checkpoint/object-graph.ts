import { dataLoss } from '../io/errors.js';
import { decodeProto } from '../proto/index.js';
import type { CheckpointReader } from './reader.js';

export const OBJECT_GRAPH_KEY = '_CHECKPOINTABLE_OBJECT_GRAPH';

/** A Python object that TensorFlow 2 saved. Objects may be shared, and may form cycles. */
export interface CheckpointObject {
  /** By the name of the attribute that held each. */
  readonly children: ReadonlyMap<string, CheckpointObject>;
  /** The checkpoint's keys for this object's own tensors. A variable has one, under `VARIABLE_VALUE`. */
  readonly keys: ReadonlyMap<string, string>;
  /** What an optimizer keeps for each variable, such as Adam's `m` and `v`. */
  readonly slots: readonly CheckpointSlot[];
}

/** A piece of an optimizer's state for one variable, such as its momentum. */
export interface CheckpointSlot {
  readonly name: string;
  readonly variable: CheckpointObject;
  readonly value: CheckpointObject;
}

export async function readObjectGraph(reader: CheckpointReader): Promise<CheckpointObject | undefined> {
  if (!reader.entries.has(OBJECT_GRAPH_KEY)) return undefined;
  const subject = `The object graph of ${reader.path}`;
  const { data } = await reader.readHost(OBJECT_GRAPH_KEY);
  if (!Array.isArray(data) || data.length !== 1) throw dataLoss(`${subject} is damaged: it is not one string.`);
  const { nodes } = decodeProto('TrackableObjectGraph', data[0], subject);
  const objects = nodes.map(({ attributes }) => ({
    children: new Map<string, CheckpointObject>(),
    keys: new Map(attributes.map(({ name, checkpointKey }) => [name, checkpointKey])),
    slots: [] as CheckpointSlot[],
  }));
  const objectAt = (id: number): CheckpointObject => {
    if (id >= 0 && id < objects.length) return objects[id];
    throw dataLoss(`${subject} is damaged: it refers to object ${id} of ${objects.length}.`);
  };
  for (const [id, { children, slotVariables }] of nodes.entries()) {
    for (const { localName, nodeId } of children) objects[id].children.set(localName, objectAt(nodeId));
    objects[id].slots = slotVariables.map((slot) => ({
      name: slot.slotName,
      variable: objectAt(slot.originalVariableNodeId),
      value: objectAt(slot.slotVariableNodeId),
    }));
  }
  return objectAt(0);
}
