// The process that the C library starts. It answers the library's requests until the program ends.

import { writeSync } from 'node:fs';
import { checkInterfaceVersion } from '@haft/core/internal';
import { INTERFACE_VERSION, loadAddon, type NativeChannel } from '../addon.js';
import { Server } from './channel/server.js';
import { CHECKPOINT_COMMANDS } from './checkpoints.js';
import { CONFIG_COMMANDS } from './config.js';
import { CONTEXT_COMMANDS } from './eager/context.js';
import { EXECUTOR_COMMANDS } from './eager/executor.js';
import { OP_COMMANDS } from './eager/op-commands.js';
import { TRACER_COMMANDS } from './eager/tracer.js';
import { VALUE_COMMANDS } from './eager/values.js';
import { FUNCTION_COMMANDS } from './graph/function-commands.js';
import { GRAPH_COMMANDS } from './graph/graph-commands.js';
import { NODE_COMMANDS } from './graph/node-commands.js';
import { SESSION_COMMANDS } from './graph/session-commands.js';
import { PROTO_COMMANDS } from './protos.js';

/** `kSocketFd` in native/channel/protocol.h. */
const SOCKET = 3;

function openChannel(): NativeChannel {
  const [libraryVersion] = process.argv.slice(2);
  try {
    checkInterfaceVersion('the C library', Number(libraryVersion ?? 0), INTERFACE_VERSION);
    return loadAddon().openChannel();
  } catch (error) {
    if (libraryVersion === undefined) throw error;
    writeSync(SOCKET, (error as Error).message);
    process.exit(1);
  }
}

new Server(openChannel(), {
  ...CHECKPOINT_COMMANDS,
  ...CONFIG_COMMANDS,
  ...CONTEXT_COMMANDS,
  ...EXECUTOR_COMMANDS,
  ...FUNCTION_COMMANDS,
  ...GRAPH_COMMANDS,
  ...NODE_COMMANDS,
  ...OP_COMMANDS,
  ...PROTO_COMMANDS,
  ...SESSION_COMMANDS,
  ...TRACER_COMMANDS,
  ...VALUE_COMMANDS,
}).listen();
