import { createContext, registerCustomDevice } from 'haft';

export const nameOf = (type, id = 0) => `/job:localhost/replica:0/task:0/device:${type}:${id}`;
export const CPU = nameOf('CPU');

/** A plug-in that notes each callback, counts each release, and keeps its tensors to itself. */
export function spy(context = createContext(), name = nameOf('SPY'), overrides = {}) {
  const calls = [];
  const releases = [];
  const wrap = (placement, inner) => {
    const index = releases.push(0) - 1;
    return placement.wrap({
      inner,
      dtype: inner.dtype,
      get shape() {
        return inner.shape;
      },
      release() {
        releases[index]++;
        inner.unref();
      },
    });
  };
  const device = {
    copyToDevice(handle, placement) {
      calls.push('copy in');
      return wrap(placement, context.copyHandle(handle));
    },
    copyFromDevice(handle, target) {
      calls.push(`copy out to ${target}`);
      return handle.data.inner.ref();
    },
    execute(op, placement) {
      calls.push(`${op.name} for '${op.deviceName}'`);
      const inputs = op.inputs.map((input) => (placement.holds(input) ? input.data.inner : input));
      return op.run(inputs).map((output) => wrap(placement, output));
    },
    delete: () => calls.push('delete'),
    ...overrides,
  };
  return { context, name, calls, releases, wrap, placement: registerCustomDevice(context, name, device) };
}

/** Runs an op as the C API does: in a context, with or without a request. */
export function run(context, name, inputs, { device = '', attrs = {} } = {}) {
  const operation = context.createOperation();
  try {
    operation.reset(name, device);
    operation.addInputs(inputs);
    operation.setAttrs(attrs);
    return operation.execute();
  } finally {
    operation.release();
  }
}

export const floats = (context, ...values) =>
  context.createHandle({ dtype: 'float32', shape: [values.length], data: Float32Array.from(values) });

export const valuesOf = (handle) => [...handle.resolve().data];

/** The `StatusError` that `action` throws, as `CODE: message`. */
export function failureOf(action) {
  try {
    action();
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
  return 'no failure';
}
