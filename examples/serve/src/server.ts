// The HTTP side: routes, limits, and what each failure is answered with.

import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { type StatusCode, StatusError } from 'haft';
import { formatJson, parseJson } from './json.js';
import type { Predictor } from './predictor.js';

export interface ServerOptions {
  /** The model's name in its URL. */
  readonly name: string;
  /** Where it is on this machine, which clients are not told. */
  readonly folder: string;
  readonly maxBodyBytes: number;
  /** The most requests that are being read or answered. */
  readonly maxRequests: number;
}

const ROUTE = /^\/v1\/models\/([^/:]+)(?:\/versions\/1)?(:predict)?$/;
const HTTP_STATUS: Partial<Record<StatusCode, number>> = {
  INVALID_ARGUMENT: 400,
  OUT_OF_RANGE: 400,
  RESOURCE_EXHAUSTED: 429,
};
const AVAILABLE = {
  model_version_status: [{ version: '1', state: 'AVAILABLE', status: { error_code: 'OK', error_message: '' } }],
};

class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** What comes after the limit is read and dropped, so that the client gets to see the answer. */
function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (): void => {
      chunks.length = 0;
      reject(new HttpError(413, `The body is larger than the limit of ${limit} bytes.`));
    };
    if (Number(request.headers['content-length']) > limit) return refuse();
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else refuse();
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', reject);
  });
}

function statusOf(error: unknown): number {
  if (error instanceof HttpError) return error.status;
  return (error instanceof StatusError && HTTP_STATUS[error.code]) || 500;
}

function send(response: ServerResponse, status: number, body: unknown): void {
  const text = formatJson(body);
  if (status === 429) response.setHeader('retry-after', '1');
  response.writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) });
  response.end(text);
}

export function createPredictionServer(
  predictor: Predictor,
  { name, folder, maxBodyBytes, maxRequests }: ServerOptions,
): Server {
  let active = 0;

  async function answer(request: IncomingMessage, signal: AbortSignal): Promise<unknown> {
    const [, model, verb] = ROUTE.exec(request.url?.split('?')[0] ?? '') ?? [];
    if (model !== name) throw new HttpError(404, `Not found. Send predictions to /v1/models/${name}:predict.`);
    const method = verb === undefined ? 'GET' : 'POST';
    if (request.method !== method) throw new HttpError(405, `This path takes ${method}.`);
    if (verb === undefined) return AVAILABLE;
    if (active >= maxRequests) throw new HttpError(429, 'The server is overloaded. Try again later.');
    active++;
    try {
      return await predictor.predict(parseJson(await readBody(request, maxBodyBytes)), signal);
    } finally {
      active--;
    }
  }

  return createServer(async (request, response) => {
    const departure = new AbortController();
    response.on('close', () => {
      if (!response.writableEnded) departure.abort();
    });
    try {
      send(response, 200, await answer(request, departure.signal));
    } catch (error) {
      if (response.destroyed || request.socket.destroyed) return;
      const status = statusOf(error);
      if (status === 500) console.error(error);
      const message = status === 500 ? 'The model failed.' : (error as Error).message.replace(`${folder}: `, '');
      send(response, status, { error: message });
    }
  });
}
