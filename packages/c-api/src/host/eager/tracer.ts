// The tracers of the unified API.

import type { RecordedFunction } from '@haft/backend-graph/internal';
import { createTracingContext } from '@haft/backend-mlir';
import { type AbstractTensorHandle, StatusError, type TracingContext, TracingTensorHandle } from '@haft/core';
import { invalidArgument, RefCounted, unrefAll } from '@haft/core/internal';
import { attrsFor, createProto, Library, NO_BINDINGS } from '@haft/formats/internal';
import { findOp } from '@haft/ops/internal';
import { readNamedAttrs } from '../attrs.js';
import type { Reader } from '../channel/lane.js';
import { lend, lookUp } from '../channel/objects.js';
import type { Commands } from '../channel/server.js';
import { type FunctionDef, writeFunction } from '../library.js';
import { readDType } from '../tensors.js';

class Tracer extends RefCounted {
  constructor(readonly context: TracingContext) {
    super();
  }

  protected override destroy(): void {
    this.context.release();
  }
}

function readTracer(request: Reader): TracingContext {
  return lookUp(request.int(), Tracer).context;
}

function readTraced(request: Reader): TracingTensorHandle {
  return lookUp(request.int(), TracingTensorHandle);
}

function traceOp(request: Reader): AbstractTensorHandle[] {
  const operation = readTracer(request).createOperation();
  try {
    const { name, attr } = readNamedAttrs(request);
    const nodeName = request.text();
    const def = findOp(name);
    operation.reset(name);
    if (nodeName !== '') operation.setOpName(nodeName);
    if (def !== undefined) operation.setAttrs(attrsFor(def, createProto('NodeDef', { attr }), NO_BINDINGS));
    operation.addInputs(request.list(readTraced));
    return operation.execute();
  } catch (error) {
    // A missing attribute is NOT_FOUND only in eager mode.
    throw error instanceof StatusError && error.code === 'NOT_FOUND' ? invalidArgument(error.message) : error;
  } finally {
    operation.release();
  }
}

/** The unified API has no attribute that could name a function, so the library holds only this one. */
function definitionOf(fn: RecordedFunction): FunctionDef {
  const library = new Library();
  library.add(fn);
  const [definition] = library.proto.function ?? [];
  return createProto('FunctionDef', { ...definition, signature: { ...definition?.signature, name: fn.name } });
}

export const TRACER_COMMANDS: Commands = {
  'tracer.new': (request, reply) =>
    reply.int(lend(new Tracer(createTracingContext(request.bool() ? 'mlir' : 'graphdef', request.text())))),

  'tracer.addParameter': (request, reply) =>
    reply.int(lend(readTracer(request).addParameter({ dtype: readDType(request), shape: request.shape() }))),

  'tracer.execute'(request, reply) {
    const outputs = traceOp(request);
    const room = request.int();
    if (room < outputs.length) {
      unrefAll(outputs);
      throw invalidArgument(`The op has ${outputs.length} outputs, but the list has room for ${room}.`);
    }
    reply.list(outputs, (output) => reply.int(lend(output)));
  },

  'tracer.finalize': (request, reply) =>
    writeFunction(reply, definitionOf(readTracer(request).finalize(request.list(readTraced)) as RecordedFunction)),
};
