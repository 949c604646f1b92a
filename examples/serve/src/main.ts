import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { runProgram, wholeNumber } from '@haft/example-support';
import { createContext, loadSavedModel } from 'haft';
import { Predictor } from './predictor.js';
import { createPredictionServer } from './server.js';

const USAGE = `Usage: npm run example -- serve [options]

  --model FOLDER       the SavedModel (default: a small Keras network)
  --name NAME          its name in the URL (default model)
  --host ADDRESS       the address to listen on (default 127.0.0.1)
  --port N             0 picks a free one (default 8501)
  --max-batch-size N   rows that are joined into one run; 1 turns batching off (default 32)
  --max-requests N     requests in progress, beyond which the answer is 429 (default 256)
  --max-body-bytes N   the size of a body, beyond which the answer is 413 (default 8388608)
  --help               show this text`;

const SAMPLE = fileURLToPath(new URL('../../../fixtures/models/made/keras-mlp/model', import.meta.url));

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      model: { type: 'string', default: SAMPLE },
      name: { type: 'string', default: 'model' },
      host: { type: 'string', default: '127.0.0.1' },
      port: { type: 'string', default: '8501' },
      'max-batch-size': { type: 'string', default: '32' },
      'max-requests': { type: 'string', default: '256' },
      'max-body-bytes': { type: 'string', default: '8388608' },
      help: { type: 'boolean', default: false },
    },
  });
  if (values.help) return console.log(USAGE);
  const { name, host } = values;
  if (!/^[\w.-]+$/.test(name)) throw new Error(`--name takes letters, digits, '.', '-' and '_', not '${name}'.`);
  // Node takes an empty address to mean every interface.
  if (host === '') throw new Error('--host takes an address, such as 0.0.0.0.');
  const count = (flag: keyof typeof values, least = 1): number => wholeNumber(flag, String(values[flag]), least);
  const [port, maxBatchSize] = [count('port', 0), count('max-batch-size')];
  const [maxRequests, maxBodyBytes] = [count('max-requests'), count('max-body-bytes')];

  const context = createContext({ mode: 'async' });
  const model = await loadSavedModel(values.model, { context });
  const predictor = new Predictor(model, context, { maxBatchSize, maxWaiting: maxRequests });
  const server = createPredictionServer(predictor, { name, folder: values.model, maxBodyBytes, maxRequests });
  await once(server.listen(port, host), 'listening');
  const address = `${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  console.log(`Serving at http://${address}/v1/models/${name}:predict`);
  // Requests in progress are answered first.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => server.close());
}

await runProgram(main);
