import { cpuDevice } from '@haft/backend-cpu';
import { createContext, jit, ones, scope } from 'haft';

/** An async context on the cpu device in which even the smallest op goes to the compute thread. */
export function alwaysQueuedContext() {
  const cpu = cpuDevice();
  const device = {
    type: cpu.type,
    supports: (node) => cpu.supports(node),
    upload: (value) => cpu.upload(value),
    download: (buffer, type) => cpu.download(buffer, type),
    // The cpu device counts these buffers itself.
    memory: () => ({ tensors: 0, bytes: 0 }),
    compile(program) {
      const executable = cpu.compile(program);
      return {
        run: (inputs) => executable.run(inputs),
        enqueue: (inputs, after) => executable.enqueue(inputs, after),
        dispose: () => executable.dispose(),
      };
    },
  };
  return createContext({ mode: 'async', device });
}

const SIZE = 1024;
const ROUNDS = 400;

const churn = jit((x) => {
  let y = x;
  for (let round = 0; round < ROUNDS; round++) y = y.matmul(x);
  return y;
});

/**
 * Occupies the compute thread for many seconds, or until the function that it returns is called. Tests that look at
 * pending work put this before it, and so do not depend on how fast anything runs.
 */
export function holdComputeThread() {
  const controller = new AbortController();
  const context = createContext({ mode: 'async', signal: controller.signal });
  scope(() => {
    // Asking for the handle that is behind it waits until the call has been compiled and queued.
    churn(ones([SIZE, SIZE], { context }).div(SIZE)).handle.issued();
  });
  const release = () => controller.abort();
  return Object.assign(release, { [Symbol.dispose]: release });
}
