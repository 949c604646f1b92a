// The op level: a device that counts ops by name, and leaves the work to its context.

import {
  type Context,
  type CustomDevice,
  type CustomTensor,
  type DevicePlacement,
  type ImmediateExecutionTensorHandle as Handle,
  registerCustomDevice,
} from 'haft';

interface Counted extends CustomTensor {
  readonly underlying: Handle;
}

/** Takes over the reference to `underlying`. */
function wrap(placement: DevicePlacement<Counted>, underlying: Handle): Handle {
  const { dtype, shape } = underlying;
  return placement.wrap({ underlying, dtype, shape, release: () => underlying.unref() });
}

export function countingDevice(context: Context, counts: Map<string, number>): DevicePlacement {
  const device: CustomDevice<Counted> = {
    copyToDevice: (handle, placement) => wrap(placement, context.copyHandle(handle)),
    copyFromDevice: (handle) => handle.data.underlying.ref(),
    execute(op, placement) {
      counts.set(op.name, (counts.get(op.name) ?? 0) + 1);
      const inputs = op.inputs.map((input) => (placement.holds(input) ? input.data.underlying : input));
      return op.run(inputs).map((output) => wrap(placement, output));
    },
  };
  return registerCustomDevice(context, '/job:localhost/replica:0/task:0/device:COUNT:0', device);
}
