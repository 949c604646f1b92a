// A long run of the serve example on loopback, with bad and abandoned requests among the good ones.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Failure } from '@haft/scripts/failure';
import { readNpy } from 'haft';
import { formatMegabytes, formatTable } from '../format.js';
import type { Findings, Section } from './section.js';

const REQUESTS = 100_000;
const REQUESTS_PER_ROW = 20_000;
const CLIENTS = 16;
const PATIENCE_MILLISECONDS = 30_000;
const ROOT = fileURLToPath(new URL('../../../..', import.meta.url));
const FIXTURE = join(ROOT, 'fixtures/models/made/keras-mlp');
const BAD_BODIES = [
  '{"instances": [[1, 2',
  '{"instances": [[1, 2]]}',
  '{"inputs": {"other": [1]}}',
  '{"inputs": [["a"]]}',
];

export const serving: Section = {
  name: 'serving',
  summary: `The memory of the serve example over ${REQUESTS} requests, a tenth of them bad or abandoned`,
  measure,
};

interface Sample {
  readonly features: number[];
  readonly logits: number[];
}

/** Every row that TensorFlow recorded an answer for. */
async function readSamples(): Promise<Sample[]> {
  const samples: Sample[] = [];
  for (const run of ['run0', 'run1', 'run2']) {
    const read = async (file: string): Promise<number[][]> =>
      (await (await readNpy(join(FIXTURE, run, file))).toArray()) as number[][];
    const logits = await read('out_logits.npy');
    samples.push(...(await read('in_features.npy')).map((features, row) => ({ features, logits: logits[row] })));
  }
  return samples;
}

function post(url: string, agent: Agent, body: string): Promise<{ status: number | undefined; text: string }> {
  return new Promise((resolve, reject) => {
    const sent = request(url, { method: 'POST', agent, timeout: PATIENCE_MILLISECONDS }, async (response) => {
      resolve({ status: response.statusCode, text: Buffer.concat(await response.toArray()).toString() });
    });
    sent.on('timeout', () => sent.destroy(new Failure('The server did not answer.')));
    sent.on('error', reject).end(body);
  });
}

/** Hangs up as soon as `length` bytes of the body have been sent. */
function abandon(url: string, body: string, length: number): Promise<void> {
  return new Promise((resolve) => {
    const sent = request(url, { method: 'POST', agent: false, headers: { 'content-length': body.length } });
    sent.on('error', () => {}).on('close', resolve);
    sent.write(body.slice(0, length), () => sent.destroy());
  });
}

async function ask(url: string, agent: Agent, samples: readonly Sample[], serial: number): Promise<void> {
  const rows = Array.from({ length: 1 + (serial % 3) }, (_, row) => samples[(7 * serial + row) % samples.length]);
  const body = JSON.stringify({ instances: rows.map(({ features }) => features) });
  if (serial % 20 === 0) return abandon(url, body, serial % 40 === 0 ? body.length : 20);
  const isBad = serial % 20 === 10;
  const { status, text } = await post(
    url,
    agent,
    isBad ? BAD_BODIES[Math.floor(serial / 20) % BAD_BODIES.length] : body,
  );
  const isClose = (value: number, actual: number): boolean => Math.abs(actual - value) <= 2e-5 + 1e-4 * Math.abs(value);
  const matches = (answers: Sample[]): boolean =>
    answers.length === rows.length &&
    rows.every(({ logits }, row) => logits.every((value, i) => isClose(value, answers[row].logits[i])));
  const isRight = isBad ? status === 400 : status === 200 && matches(JSON.parse(text).predictions);
  if (!isRight) throw new Failure(`Wrong answer to request ${serial}: ${status} ${text}`);
}

function residentBytes(pid: number | undefined): number {
  return 1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
}

async function measure(): Promise<Findings> {
  const samples = await readSamples();
  const args = [join(ROOT, 'examples/serve/dist/main.js'), '--model', join(FIXTURE, 'model'), '--port', '0'];
  const server = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const agent = new Agent({ keepAlive: true });
  try {
    const [greeting] = await Promise.race([once(server.stdout, 'data'), once(server, 'exit')]);
    const url = /http:\S+/.exec(String(greeting))?.[0];
    if (url === undefined) throw new Failure('The serve example did not start.');
    const rows: string[][] = [];
    let next = 0;
    for (let end = REQUESTS_PER_ROW; end <= REQUESTS; end += REQUESTS_PER_ROW) {
      const start = performance.now();
      const client = async (): Promise<void> => {
        while (next < end) await ask(url, agent, samples, next++);
      };
      await Promise.all(Array.from({ length: CLIENTS }, client));
      const rate = (1000 * REQUESTS_PER_ROW) / (performance.now() - start);
      rows.push([end.toLocaleString('en'), rate.toFixed(0), formatMegabytes(residentBytes(server.pid))]);
    }
    return { lines: formatTable(['Requests', 'Per second', 'Resident MB'], rows) };
  } finally {
    agent.destroy();
    server.kill();
  }
}
