import { RefCounted, unimplemented } from '@haft/core/internal';
import { CheckpointReader, dataTypeOf } from '@haft/formats/internal';
import { lend, lookUp } from './channel/objects.js';
import type { Commands } from './channel/server.js';
import { writeTensor } from './tensors.js';

class OpenCheckpoint extends RefCounted {
  constructor(readonly reader: CheckpointReader) {
    super();
  }
}

export const CHECKPOINT_COMMANDS: Commands = {
  async 'checkpoint.open'(request, reply) {
    const reader = await CheckpointReader.open(request.text());
    // The library searches them by their bytes.
    const entries = Array.from(reader.entries, ([key, type]) => ({ name: Buffer.from(key), ...type }));
    entries.sort((a, b) => a.name.compare(b.name));
    reply.int(lend(new OpenCheckpoint(reader)));
    reply.list(entries, ({ name, dtype, shape }) => reply.bytes(name).int(dataTypeOf(dtype)).shape(shape));
  },

  async 'checkpoint.read'(request, reply) {
    const { reader } = lookUp(request.int(), OpenCheckpoint);
    const key = request.text();
    if (reader.version === 1 && reader.isSliced(key)) {
      throw unimplemented(
        `'${key}' is in slices, which the C API cannot read from a V1 checkpoint. openCheckpoint can.`,
      );
    }
    writeTensor(reply, await reader.readHost(key));
  },
};
