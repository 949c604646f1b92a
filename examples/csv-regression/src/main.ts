import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { runProgram, wholeNumber } from '@haft/example-support';
import {
  Adam,
  booleanMask,
  Dense,
  fit,
  isNan,
  logicalNot,
  meanSquaredError,
  metrics,
  readCsv,
  relu,
  Sequential,
  saveSavedModel,
  setSeed,
} from 'haft';
import { encoderFor, meanAndDeviation } from './encode.js';

const USAGE = `Usage: npm run example -- csv-regression [FILE] [options]

  --target NAME   the column to predict (default: the last)
  --epochs N      the most passes over the rows (default 100)
  --out FOLDER    where to write the SavedModel (default checkpoints/csv-regression)
  --help          show this text`;

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      target: { type: 'string' },
      epochs: { type: 'string', default: '100' },
      out: { type: 'string', default: 'checkpoints/csv-regression' },
      help: { type: 'boolean', default: false },
    },
  });
  if (values.help) return console.log(USAGE);
  const epochs = wholeNumber('epochs', values.epochs);
  const table = await readCsv(positionals[0] ?? fileURLToPath(new URL('../flats.csv', import.meta.url)));
  const target = values.target ?? (Object.keys(table).at(-1) as string);
  const { [target]: answers, ...others } = table;
  if (answers?.dtype === undefined || answers.dtype === 'string') {
    throw new Error(`--target must name a column of numbers. The columns are: ${Object.keys(table).join(', ')}.`);
  }
  const { names, encode } = encoderFor(others);
  if (names.length === 0) throw new Error('There is no column of numbers or categories to predict from.');
  console.log(`predicting ${target} from ${names.join(', ')}`);

  const { mean, deviation } = meanAndDeviation(answers);
  const scaled = answers.cast('float64').sub(mean).div(deviation).cast('float32');
  const answered = logicalNot(isNan(scaled));
  const [x, y] = [booleanMask(encode(others), answered), booleanMask(scaled, answered)];

  setSeed(1);
  const model = new Sequential([new Dense(x.shape[1], 32), relu, new Dense(32, 1)]);
  const history = await fit(
    model,
    { x, y },
    {
      optimizer: new Adam({ learningRate: 0.01 }),
      loss: meanSquaredError,
      metrics: { r2: metrics.rSquared },
      epochs,
      validation: 0.2,
      earlyStopping: { patience: 10 },
    },
  );
  const leastLoss = Math.min(...history.map(({ validation }) => validation?.loss ?? Infinity));
  console.log(`typical error on held-out rows: ${(Math.sqrt(leastLoss) * deviation).toPrecision(3)}`);

  // The encoding goes into the export, so that it takes the columns as the file has them.
  const inputs = Object.fromEntries(names.map((name) => [name, { dtype: others[name].dtype, shape: [null] }]));
  await saveSavedModel(
    values.out,
    (columns) => ({ prediction: model.forward(encode(columns)).squeeze(1).mul(deviation).add(mean) }),
    inputs,
  );
  console.log(`saved the model. To serve it: npm run example -- serve --model ${values.out}`);
}

await runProgram(main);
