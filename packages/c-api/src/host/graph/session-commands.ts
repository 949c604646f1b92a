import type { ImmediateExecutionTensorHandle as Handle } from '@haft/core';
import { unrefAll } from '@haft/core/internal';
import { lend, lookUp } from '../channel/objects.js';
import type { Commands } from '../channel/server.js';
import { decode } from '../protos.js';
import { readHandle, writeValue } from '../tensors.js';
import { readGraph, readNodes, readPorts, writeNodes } from './graph.js';
import { loadSavedModel } from './saved-model.js';
import { Session } from './session.js';

export const SESSION_COMMANDS: Commands = {
  'session.close': (request) => lookUp(request.int(), Session).close(),

  'session.new'(request, reply) {
    const [graph, cpuCount, allowsSoftPlacement] = [readGraph(request), request.int(), request.bool()];
    reply.int(lend(new Session(graph, allowsSoftPlacement ? undefined : cpuCount)));
  },

  async 'session.load'(request, reply) {
    const [graph, folder, tags] = [readGraph(request), request.text(), request.list(() => request.text())];
    const { session, metaGraph } = await loadSavedModel(graph, folder, tags, request.bool());
    writeNodes(reply, graph.nodes);
    reply.int(lend(session));
    if (metaGraph !== undefined) reply.bytes(metaGraph);
  },

  'session.run'(request, reply) {
    const session = lookUp(request.int(), Session);
    const { graph } = session;
    decode('RunOptions', request.bytes());
    const run = {
      feeds: readPorts(request, graph),
      fetches: readPorts(request, graph),
      targets: readNodes(request, graph),
    };
    const handles: Handle[] = [];
    try {
      request.list(() => handles.push(readHandle(request)));
      const results = session.run(run, [...handles]);
      handles.push(...results);
      reply.list(results, (result) => writeValue(reply, result));
    } finally {
      unrefAll(handles);
    }
  },
};
