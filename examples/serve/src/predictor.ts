// Answers predict requests, in the row form (`instances`) and the column form (`inputs`).

import { Batcher, type Context, type ModelSignature, type SavedModel, scope, type Tensor, type TensorSpec } from 'haft';
import { badRequest, fromTensor, isNamed, toTensor } from './values.js';

export interface BatchLimits {
  readonly maxBatchSize: number;
  readonly maxWaiting: number;
}

type Columns = Record<string, unknown>;

function onlyInput({ inputs }: ModelSignature): string {
  const names = Object.keys(inputs);
  if (names.length === 1) return names[0];
  throw badRequest(`The model has ${names.length} inputs, so each must be named: ${names.join(', ')}.`);
}

function columnsOfRows(instances: unknown, signature: ModelSignature): Columns {
  if (!Array.isArray(instances) || instances.length === 0)
    throw badRequest('instances must be a list that is not empty.');
  if (!isNamed(instances[0])) return { [onlyInput(signature)]: instances };
  const names = Object.keys(instances[0]);
  const hasNames = (row: unknown): boolean =>
    isNamed(row) && Object.keys(row).length === names.length && names.every((name) => Object.hasOwn(row, name));
  if (!instances.every(hasNames)) throw badRequest('Every instance must name the same inputs.');
  return Object.fromEntries(names.map((name) => [name, instances.map((row) => row[name])]));
}

/** A single output goes without its name. */
function unlessSingle(columns: Columns): unknown {
  const values = Object.values(columns);
  return values.length === 1 ? values[0] : columns;
}

function rowsOfColumns(columns: Columns): unknown[] {
  const entries = Object.entries(columns);
  const lengths = new Set(entries.map(([, column]) => (Array.isArray(column) ? column.length : undefined)));
  const [length] = lengths;
  if (lengths.size > 1 || length === undefined) {
    throw badRequest('The outputs do not share a first axis, so they have no rows. Send inputs in place of instances.');
  }
  return Array.from({ length }, (_, row) =>
    unlessSingle(Object.fromEntries(entries.map(([name, column]) => [name, (column as unknown[])[row]]))),
  );
}

/**
 * Every input and output must lead with a free size. Another free size in an output, which no input accounts for, is
 * usually padding to the longest row, and would differ in a batch.
 */
function canBatch(signature: ModelSignature): boolean {
  const [inputs, outputs] = [Object.values(signature.inputs), Object.values(signature.outputs)];
  const hasOtherFreeSize = ({ shape }: TensorSpec): boolean => shape?.includes(null, 1) === true;
  if (outputs.some(hasOtherFreeSize) && !inputs.some(hasOtherFreeSize)) return false;
  return [...inputs, ...outputs].every(({ shape }) => shape?.[0] === null);
}

export class Predictor {
  readonly #batchers = new Map<string, Batcher>();

  constructor(
    readonly model: SavedModel,
    private readonly context: Context,
    { maxBatchSize, maxWaiting }: BatchLimits,
  ) {
    for (const [signature, described] of Object.entries(model.signatures)) {
      const limits = { maxBatchSize: canBatch(described) ? maxBatchSize : 1, maxWaiting };
      this.#batchers.set(signature, new Batcher((inputs, signal) => model.run(inputs, { signature, signal }), limits));
    }
  }

  async predict(request: unknown, signal: AbortSignal): Promise<unknown> {
    if (!isNamed(request) || 'instances' in request === 'inputs' in request) {
      throw badRequest('The body must be an object with either instances or inputs.');
    }
    const name = this.#signatureName(request.signature_name);
    const signature = this.model.signatures[name];
    if ('instances' in request) {
      return { predictions: rowsOfColumns(await this.#run(name, columnsOfRows(request.instances, signature), signal)) };
    }
    const columns = isNamed(request.inputs) ? request.inputs : { [onlyInput(signature)]: request.inputs };
    return { outputs: unlessSingle(await this.#run(name, columns, signal)) };
  }

  #signatureName(given: unknown): string {
    const known = [...this.#batchers.keys()];
    const fallback = known.length === 1 ? known[0] : 'serving_default';
    const name = given === undefined || given === '' ? fallback : given;
    if (typeof name === 'string' && this.#batchers.has(name)) return name;
    throw badRequest(`signature_name must be one of: ${known.join(', ')}.`);
  }

  #run(signature: string, columns: Columns, signal: AbortSignal): Promise<Columns> {
    const specs = this.model.signatures[signature].inputs;
    return scope(async () => {
      const inputs: Record<string, Tensor> = {};
      for (const [name, values] of Object.entries(columns)) {
        if (!Object.hasOwn(specs, name)) {
          throw badRequest(`There is no input '${name}'. The inputs are: ${Object.keys(specs).join(', ')}.`);
        }
        inputs[name] = toTensor(name, values, specs[name].dtype, this.context);
      }
      const outputs = await (this.#batchers.get(signature) as Batcher).run(inputs, { signal });
      const answer: Columns = {};
      for (const [name, output] of Object.entries(outputs)) answer[name] = await fromTensor(name, output);
      return answer;
    });
  }
}
