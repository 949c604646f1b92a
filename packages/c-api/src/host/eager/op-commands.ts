import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { dataTypeOf, encodeProto, toMap, translate } from '@haft/formats/internal';
import { ATTR_KINDS, parseKind } from '../../attr-kinds.js';
import { readNamedAttrs } from '../attrs.js';
import { lend, lookUp } from '../channel/objects.js';
import type { Command, Commands } from '../channel/server.js';
import { completeAttrs, declaredOpNames, findDeclaration, lengthByName } from '../declarations.js';
import { eager } from '../runtime.js';
import { withTensorFlowCode } from '../status-codes.js';
import { readContext } from './context.js';
import { Executor, QueuedValue } from './executor.js';
import { checkInputs, isEagerOp, type PreparedOp } from './prepared-op.js';
import { computed, readValue, type Value } from './values.js';

function runNow(op: PreparedOp, inputs: readonly Value[]): Value[] {
  try {
    return op.run(eager, inputs.map(computed));
  } catch (error) {
    throw withTensorFlowCode(error);
  }
}

const execute: Command = (request, reply) => {
  const context = readContext(request);
  const executorId = request.int();
  const op = context.prepare(request.int(), request.bytes());
  const inputs = request.list(readValue);
  const room = request.int();
  const isCancelled = request.bool();
  checkInputs(op, inputs);
  if (room < op.outputs.length) {
    throw invalidArgument(`${op.name}: it has ${op.outputs.length} outputs, but there is room for ${room}.`);
  }
  if (isCancelled && op.callsFunctions) throw new StatusError('CANCELLED', `${op.name}: it was cancelled.`);
  const outputs = executorId === 0 ? runNow(op, inputs) : lookUp(executorId, Executor).submit(op, inputs);
  reply.int(outputs.length);
  for (const output of outputs) {
    reply.int(dataTypeOf(output.dtype));
    reply.shape(output instanceof QueuedValue ? null : output.shape).int(lend(output));
  }
};

export const OP_COMMANDS: Commands = {
  'op.execute': execute,

  'op.schema'(request, reply) {
    const name = request.text();
    const declaration = isEagerOp(name) ? findDeclaration(name) : undefined;
    reply.bool(declaration !== undefined);
    if (declaration === undefined) return;
    reply.list(declaration.inputArg, (arg) => reply.text(arg.typeAttr).text(arg.numberAttr).text(arg.typeListAttr));
    reply.bool(declaration.isStateful);
  },

  'op.list'(_, reply) {
    const names = declaredOpNames().filter((name) => translate(name) !== undefined);
    reply.bytes(encodeProto('OpList', { op: names.map(findDeclaration) }));
  },

  'op.length'(request, reply) {
    const { library } = readContext(request);
    const { name, attr } = readNamedAttrs(request);
    const declaration = library.requireDeclaration(name);
    reply.int(lengthByName(declaration, completeAttrs(declaration, toMap(attr)), request.bool(), request.text()));
  },

  'op.attrKind'(request, reply) {
    const declaration = readContext(request).library.requireDeclaration(request.text());
    const name = request.text();
    const declared = declaration.attr.find((each) => each.name === name);
    if (declared === undefined) throw invalidArgument(`${declaration.name} has no attribute '${name}'.`);
    const { kind, isList } = parseKind(declared.type);
    reply.bool(isList).int(ATTR_KINDS.indexOf(kind));
  },

  'op.serializeAttrs': (request, reply) => reply.bytes(encodeProto('NameAttrList', readNamedAttrs(request))),
};
