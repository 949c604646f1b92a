import type { Device, DeviceBuffer, Node } from '@haft/compiler';
import { referenceDevice } from '@haft/compiler/internal';

/** A buffer that the reference device refuses, so that a missing copy is noticed. */
class ForeignBuffer implements DeviceBuffer {
  constructor(readonly inner: DeviceBuffer) {}

  share(): DeviceBuffer {
    return new ForeignBuffer(this.inner.share());
  }

  release(): void {
    this.inner.release();
  }
}

function unwrap(buffer: DeviceBuffer): DeviceBuffer {
  if (!(buffer instanceof ForeignBuffer)) throw new Error('The partial device was given a buffer of another device.');
  return buffer.inner;
}

/** A device that runs only the nodes that `supports` accepts, and never holds a string. */
export function partialDevice(supports: (node: Node) => boolean): Device {
  return {
    type: 'PARTIAL',
    supports,
    compile(program) {
      if (!program.nodes.every(supports)) throw new Error('The partial device was given a node that it declines.');
      const executable = referenceDevice.compile(program);
      return {
        run: (inputs) => executable.run(inputs.map(unwrap)).map((buffer) => new ForeignBuffer(buffer)),
        dispose: () => executable.dispose(),
      };
    },
    upload(tensor) {
      if (tensor.dtype === 'string') throw new Error('The partial device was given a string.');
      return new ForeignBuffer(referenceDevice.upload(tensor));
    },
    download: (buffer, type) => referenceDevice.download(unwrap(buffer), type),
    memory: () => referenceDevice.memory(),
  };
}
