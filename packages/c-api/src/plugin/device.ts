import type {
  CustomDevice,
  CustomDeviceTensorHandle,
  CustomOperation,
  CustomTensor,
  DevicePlacement,
} from '@haft/backend-custom-device';
import { copyToContext } from '@haft/backend-custom-device/internal';
import {
  AbstractFunction,
  type ImmediateExecutionTensorHandle as Handle,
  StatusError,
  type TensorType,
} from '@haft/core';
import { allocateHost, bytesOf, localDeviceName, type NumericData, STATUS_CODES, unrefAll } from '@haft/core/internal';
import { normalizeBools } from '@haft/formats/internal';
import type { NativePlugin } from '../addon.js';
import { describeOp, hasFixedSize, nativeType } from './describe-op.js';

/** One of the plug-in's tensors, or else a string, a variable or a list, which stays on the context's own device. */
interface PluginTensor extends CustomTensor {
  readonly id?: number;
}

type Placement = DevicePlacement<PluginTensor>;

/** Throws a plug-in's failure as a StatusError whose message starts with `subject`. */
export function callPlugin<T>(subject: string, call: () => T): T {
  try {
    return call();
  } catch (error) {
    const { statusCode = 0, message } = error as Error & { statusCode?: number };
    const code = STATUS_CODES[statusCode];
    throw new StatusError(code === undefined || code === 'OK' ? 'UNKNOWN' : code, `${subject}: ${message}`);
  }
}

/** Gives `use` what `make` makes of each input, and releases those afterwards. */
function withEach<T>(inputs: readonly Handle[], make: (input: Handle) => Handle, use: (made: Handle[]) => T): T {
  const made: Handle[] = [];
  try {
    for (const input of inputs) made.push(make(input));
    return use(made);
  } finally {
    unrefAll(made);
  }
}

function calleeOf({ name, attrs, context }: CustomOperation): AbstractFunction | undefined {
  return name.endsWith('PartitionedCall') && attrs.f instanceof AbstractFunction ? attrs.f : context.findFunction(name);
}

/** A native plug-in as a custom device. */
export class PluginDevice implements CustomDevice<PluginTensor> {
  readonly type: string;
  readonly deviceName: string;
  readonly #native: NativePlugin;

  constructor(native: NativePlugin) {
    this.type = native.type;
    this.deviceName = localDeviceName(native.type);
    this.#native = native;
  }

  copyToDevice(handle: Handle, placement: Placement): Handle {
    if (placement.holds(handle)) return handle.ref();
    if (!hasFixedSize(handle)) {
      const underlying = copyToContext(handle, placement.host);
      const { dtype, shape } = underlying;
      return placement.wrap({ dtype, shape, underlying, release: () => underlying.unref() });
    }
    const value = handle.resolve();
    const bytes = bytesOf(value.data as NumericData);
    const id = callPlugin(this.type, () => this.#native.copyIn(nativeType(value), bytes));
    return this.#wrap(id, value, placement);
  }

  copyFromDevice(handle: CustomDeviceTensorHandle<PluginTensor>, _target: string, placement: Placement): Handle {
    const { id, underlying } = handle.data;
    if (underlying !== undefined) return underlying.ref();
    const value = allocateHost(handle);
    const bytes = bytesOf(value.data as NumericData);
    callPlugin(this.type, () => this.#native.copyOut(id as number, bytes));
    normalizeBools(bytes, value.dtype);
    return placement.host.createHandle(value);
  }

  /** A function is taken apart, so that the plug-in sees its ops. */
  execute(operation: CustomOperation, placement: Placement): Handle[] {
    const callee = calleeOf(operation);
    if (callee !== undefined) return callee.inline(placement, operation.inputs) as Handle[];
    return this.#runInPlugin(operation, placement) ?? this.#runOnHost(operation, placement);
  }

  delete(): void {
    this.#native.destroy();
  }

  #runInPlugin(operation: CustomOperation, placement: Placement): Handle[] | undefined {
    const { name, inputs } = operation;
    const described = this.#native.supports(name) ? describeOp(operation) : undefined;
    if (described === undefined) return undefined;
    const { attrs, outputs } = described;
    const run = (placed: Handle[]): number[] | undefined => {
      const ids = (placed as CustomDeviceTensorHandle<PluginTensor>[]).map(({ data }) => data.id as number);
      const execute = (): number[] | undefined =>
        this.#native.execute(name, attrs, ids, inputs.map(nativeType), outputs.map(nativeType));
      return callPlugin(`${name} on ${this.type}`, execute);
    };
    const ids = withEach(inputs, (input) => this.copyToDevice(input, placement), run);
    return ids?.map((id, index) => this.#wrap(id, outputs[index], placement));
  }

  #runOnHost(operation: CustomOperation, placement: Placement): Handle[] {
    const toHost = (input: Handle): Handle =>
      placement.holds(input) ? this.copyFromDevice(input, '', placement) : input.ref();
    const outputs = withEach(operation.inputs, toHost, (inputs) => operation.run(inputs, placement.host));
    try {
      return outputs.map((output) => this.copyToDevice(output, placement));
    } finally {
      unrefAll(outputs);
    }
  }

  #wrap(id: number, { dtype, shape }: TensorType, placement: Placement): Handle {
    const { summarize, release } = this.#native;
    return placement.wrap({
      id,
      dtype,
      shape,
      release: () => release(id),
      summarize: summarize && (() => summarize(id)),
    });
  }
}
