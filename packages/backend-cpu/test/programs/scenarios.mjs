// What process.test.ts runs in processes of their own: `node scenarios.mjs NAME` prints one JSON value.

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { cpuDevice } from '@haft/backend-cpu';
import { cpuInfo } from '@haft/backend-cpu/internal';
import { ProgramBuilder } from '@haft/compiler/internal';
import { elementCount, numbersOf } from '@haft/core/internal';

/** @typedef {import('@haft/compiler').Node} Node */
/** @typedef {import('@haft/core').HostTensor} HostTensor */

/** @type {(shape: number[], draw?: (index: number) => number) => HostTensor} */
function floats(shape, draw = () => 1) {
  return { dtype: 'float32', shape, data: new Float32Array(elementCount(shape)).map((_, index) => draw(index)) };
}

/** @type {(inputs: HostTensor[], build: (p: ProgramBuilder, ...nodes: Node[]) => Node[]) => { run(): void, read(): HostTensor[] }} */
function prepare(inputs, build) {
  const device = cpuDevice();
  const p = new ProgramBuilder();
  const outputs = build(p, ...inputs.map((input) => p.input(input)));
  const executable = device.compile(p.finish(outputs));
  const buffers = inputs.map((input) => device.upload(input));
  return {
    run: () => void executable.run(buffers),
    read: () => executable.run(buffers).map((result, index) => device.download(result, outputs[index])),
  };
}

/** @type {(times: number, drop: () => void) => number} */
function peakMegabytes(times, drop) {
  for (let i = 0; i < times; i++) drop();
  // Not maxRSS, which starts from that of the parent process.
  return Number(readFileSync('/proc/self/status', 'utf8').match(/VmHWM:\s*(\d+)/)?.[1]) / 1024;
}

/** @type {(scenario: string) => Worker} */
function startWorker(scenario) {
  return new Worker(new URL(import.meta.url), { workerData: scenario });
}

/** @type {() => Promise<unknown>} */
async function multiplyInWorker() {
  const worker = startWorker('multiply');
  const [[answer]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  return answer;
}

/** @type {(file: string) => boolean} */
const isLoaded = (file) => readFileSync('/proc/self/maps', 'utf8').includes(file);

/** @type {Record<string, () => unknown>} */
const SCENARIOS = {
  dropLarge: () => peakMegabytes(5000, prepare([floats([2 ** 20])], (p, x) => [p.neg(x)]).run),

  dropTiny: () => peakMegabytes(3_000_000, prepare([floats([4])], (p, x) => [p.neg(x)]).run),

  dropExecutables() {
    const constant = floats([2 ** 20]);
    return peakMegabytes(1000, () => prepare([floats([])], (p, x) => [p.add(x, p.constant(constant))]));
  },

  async collect() {
    const kept = cpuDevice().upload(floats([3]));
    for (let i = 0; i < 10; i++) cpuDevice().upload(floats([100]));
    const before = cpuDevice().memory();
    await setTimeout();
    globalThis.gc?.();
    return [before, cpuDevice().memory(), numbersOf(cpuDevice().download(kept, floats([3])))];
  },

  loadsLazily() {
    return [isLoaded('haft_cpu.node'), cpuDevice().type, isLoaded('haft_cpu.node')];
  },

  loadsOneDnnLazily() {
    return [SCENARIOS.multiply(), isLoaded('libdnnl'), typeof cpuInfo().oneDnnVersion, isLoaded('libdnnl')];
  },

  withoutOneDnn() {
    const square = floats([1536, 1536]);
    try {
      return prepare([square, square], (p, a, b) => [p.matmul(a, b)]).run();
    } catch (error) {
      const { code, message } = /** @type {import('@haft/core').StatusError} */ (error);
      return [code, message, SCENARIOS.multiply()];
    }
  },

  multiply() {
    const inputs = [floats([2, 2], (index) => index + 1), floats([2, 1]), floats([600, 600])];
    const results = prepare(inputs, (p, a, b, large) => [
      p.matmul(a, b),
      p.reduce('min', p.matmul(large, large), [0, 1]),
    ]);
    return results.read().flatMap(numbersOf);
  },

  instructionSet: () => [cpuInfo().instructionSet, SCENARIOS.multiply()],

  multiplyForever() {
    const { run } = prepare([floats([600, 600])], (p, x) => [p.matmul(x, x)]);
    parentPort?.postMessage('started');
    for (;;) run();
  },

  async workers() {
    const answers = [await multiplyInWorker(), await multiplyInWorker(), await multiplyInWorker()];
    return [...answers, ...(await Promise.all([multiplyInWorker(), multiplyInWorker()]))];
  },

  async terminateWorker() {
    const worker = startWorker('multiplyForever');
    await once(worker, 'message');
    await setTimeout(30);
    await worker.terminate();
    return SCENARIOS.multiply();
  },

  async exitWhileBusy() {
    await once(startWorker('multiplyForever'), 'message');
    console.log('"exiting"');
    process.exit(0);
  },

  /** Sums whose rounding would show any change in their order. */
  digest() {
    const shapes = [
      [16, 28, 28, 3],
      [3, 3, 3, 24],
      [700, 900],
      [900, 50],
    ];
    const inputs = shapes.map((shape) => floats(shape, Math.sin));
    const { read } = prepare(inputs, (p, x, w, a, b) => {
      const params = { strides: [1, 1], dilations: [1, 1], padBefore: [1, 1], groups: 1 };
      const y = p.unary('tanh', p.emit('conv', params, [x, w], { dtype: 'float32', shape: [16, 28, 28, 24] }));
      return [p.emit('convFilterGrad', params, [x, y], w), p.sum(y, [0, 1, 2]), p.sum(a, [0, 1]), p.matmul(a, b)];
    });
    const digest = createHash('sha256')
      .update(JSON.stringify(read().map(numbersOf)))
      .digest('hex');
    return { threads: cpuInfo().threads, digest };
  },
};

if (isMainThread) console.log(JSON.stringify(await SCENARIOS[process.argv[2]]()));
else parentPort?.postMessage(SCENARIOS[workerData]());
