import { invalidArgument } from '@haft/core/internal';
import { encodeProto, type Proto, toHostTensor, toPartialShape } from '@haft/formats/internal';
import { ATTR_KINDS, type AttrKind, parseKind } from '../../attr-kinds.js';
import { type Attr, contentsOf, SHAPE_PROTO, valuesOf } from '../attrs.js';
import type { Reply } from '../channel/lane.js';
import type { Commands } from '../channel/server.js';
import { lengthByName } from '../declarations.js';
import { writeTensor } from '../tensors.js';
import { readNode } from './graph.js';
import type { Node } from './node.js';
import { shapesIn } from './shapes.js';

type Write = (reply: Reply, value: never) => unknown;

const WRITERS: Readonly<Partial<Record<AttrKind, Write>>> = {
  string: (reply, bytes: Uint8Array) => reply.bytes(bytes),
  int: (reply, value: bigint) => reply.bigInt(value),
  float: (reply, value: number) => reply.float(value),
  bool: (reply, value: boolean) => reply.bool(value),
  type: (reply, type: number) => reply.int(type),
  shape: (reply, shape: Proto<'TensorShapeProto'>) => reply.shape(toPartialShape(shape, 'The attribute')),
  tensor: (reply, tensor: Proto<'TensorProto'>) => writeTensor(reply, toHostTensor(tensor, 'The attribute')),
};

const writeShapeProto: Write = (reply, shape) => reply.bytes(encodeProto('TensorShapeProto', shape));

function attrOf(node: Node, name: string): Attr {
  const attr = node.attrs.get(name);
  if (attr === undefined) throw invalidArgument(`The node '${node.name}' has no attribute '${name}'.`);
  return attr;
}

function totalSize(attr: Attr, kind: AttrKind): number {
  const { isList, values } = contentsOf(attr);
  if (kind === 'string') return (values as Uint8Array[]).reduce((sum, bytes) => sum + bytes.length, 0);
  if (kind !== 'shape') return -1;
  const shapes = shapesIn(attr);
  return isList ? shapes.reduce((sum, shape) => sum + (shape?.length ?? 0), 0) : (shapes[0]?.length ?? -1);
}

export const NODE_COMMANDS: Commands = {
  'node.encode': (request, reply) => reply.bytes(encodeProto('NodeDef', readNode(request).def)),
  'node.attrNames': (request, reply) => reply.list([...readNode(request).attrs.keys()], (name) => reply.text(name)),
  'node.attrProto': (request, reply) =>
    reply.bytes(encodeProto('AttrValue', attrOf(readNode(request), request.text()))),

  'node.length'(request, reply) {
    const { declaration, attrs } = readNode(request);
    reply.int(lengthByName(declaration, attrs, request.bool(), request.text()));
  },

  'node.attr'(request, reply) {
    const [node, name, number, isList] = [readNode(request), request.text(), request.int(), request.bool()];
    const kind = number === SHAPE_PROTO ? 'shape' : ATTR_KINDS[number];
    const write = number === SHAPE_PROTO ? writeShapeProto : WRITERS[kind];
    const values = valuesOf(attrOf(node, name), kind, isList, `The attribute ${name} of '${node.name}'`);
    reply.list(values, (value) => write?.(reply, value as never));
  },

  'node.attrMetadata'(request, reply) {
    const [node, name] = [readNode(request), request.text()];
    const attr = attrOf(node, name);
    const { isList, values, kind: held } = contentsOf(attr);
    const declared = node.declaration.attr.find((each) => each.name === name);
    const kind = held ?? parseKind(declared?.type ?? 'string').kind;
    reply.int(isList ? values.length : -1);
    reply.int(ATTR_KINDS.indexOf(kind)).int(totalSize(attr, kind));
  },
};
