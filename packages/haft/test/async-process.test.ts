// Async contexts as the whole process sees them: exiting, and worker threads.

import { expect, test } from 'vitest';
import { runScript } from './support/script.js';

const PRELUDE = `
  const { createContext, jit, ones, tensor, Tensor, whileLoop } = await import('haft');
  const context = createContext({ mode: 'async' });
  const square = ones([700, 700], { context }).div(700);
  const chain = (length) => {
    let y = square;
    for (let i = 0; i < length; i++) y = y.matmul(square);
    return y;
  };
`;

/** A script in which `spawn()` starts a worker that runs `body`. Both have the prelude. */
function withWorkers(body, main) {
  const source = `(async () => { const { parentPort } = await import('node:worker_threads'); ${PRELUDE} ${body} })()`;
  return `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    ${PRELUDE}
    const spawn = () => new Worker(${JSON.stringify(source)}, { eval: true, execArgv: [] });
    ${main}
  `;
}

test('pending work keeps the process alive, and an idle context does not', async () => {
  const { stdout } = await runScript(`${PRELUDE}
    const y = chain(10).sum().round();
    process.on('exit', () => console.log(y.status, y.item()));
  `);
  expect(stdout).toBe('ready 700\n');
});

test('a failure that nobody reads does not end the process', async () => {
  const script = `${PRELUDE} chain(1).gather(tensor([9999], { dtype: 'int32' })).add(1); console.log('done');`;
  expect(await runScript(script)).toEqual({ stdout: 'done\n', stderr: '' });
});

test('process.exit() with work in flight exits cleanly, with its code', async () => {
  const script = `${PRELUDE}
    chain(30);
    jit((x) => whileLoop((y) => y.sum().greater(0), (y) => y.matmul(x), x))(square);
    setTimeout(() => process.exit(7), 20);
  `;
  await expect(runScript(script)).rejects.toMatchObject({ code: 7, stdout: '', stderr: '' });
});

test('workers compute at once, and pass tensors on', async () => {
  const body = `
    parentPort.once('message', async (message) => {
      const x = Tensor.fromMessage(message, { context });
      const answer = await x.add(chain(2).sum().round().cast(x.dtype)).toMessage();
      parentPort.postMessage(answer, [answer.bytes.buffer]);
    });
  `;
  const main = `
    const ask = async (worker, x) => {
      worker.postMessage(await x.toMessage());
      return Tensor.fromMessage((await once(worker, 'message'))[0]);
    };
    const [a, b, c] = [spawn(), spawn(), spawn()];
    const [first, second] = await Promise.all([ask(a, tensor([2n ** 60n])), ask(b, tensor([[1, 2]], { dtype: 'float16' }))]);
    console.log(String(await (await ask(c, first)).toArray()), second.dtype, JSON.stringify(await second.toArray()));
  `;
  expect((await runScript(withWorkers(body, main))).stdout).toBe(`${2n ** 60n + 1400n} float16 [[701,702]]\n`);
});

test('a worker can be terminated with work queued, and the process can exit while another computes', async () => {
  const body = `
    chain(20);
    jit((x) => whileLoop((y) => y.sum().greater(0), (y) => y.matmul(x), x))(square);
    parentPort.postMessage('busy');
  `;
  const main = `
    for (let round = 0; round < 2; round++) {
      const worker = spawn();
      await once(worker, 'message');
      const mine = chain(1).sum().round();
      await worker.terminate();
      console.log(await mine.toArray());
    }
    await once(spawn(), 'message');
    process.exit(0);
  `;
  expect(await runScript(withWorkers(body, main))).toEqual({ stdout: '700\n700\n', stderr: '' });
});
