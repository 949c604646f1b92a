import type { Tensor } from '@haft/tensor';
import { checkCount, disposeTensors, requireOptions } from '@haft/tensor/internal';
import { type Dataset, datasetOf } from '../dataset/dataset.js';
import type { CsvOptions } from './options.js';
import { batchesOf, emptyColumns, openTable } from './table.js';

/** The options of `streamCsv`. */
export interface StreamCsvOptions extends CsvOptions {
  /** The rows in each element. The default is 1,024. */
  readonly batchSize?: number;
}

/** A vector for each column, by its name: numbers, with NaN for what is missing, or strings. */
export async function readCsv(path: string | URL, options: CsvOptions = {}): Promise<Record<string, Tensor>> {
  const table = await openTable('readCsv', path, options);
  let columns: Record<string, Tensor> | undefined;
  try {
    for await (const all of batchesOf(table, table.rowCount)) columns = all;
  } catch (error) {
    disposeTensors(columns);
    throw error;
  }
  return columns ?? emptyColumns(table);
}

/**
 * As `readCsv`, some rows at a time, for a file of any size. It looks through the whole file before it resolves, so that
 * every batch has the same dtypes, and a malformed row is found before any training.
 */
export async function streamCsv(
  path: string | URL,
  options: StreamCsvOptions = {},
): Promise<Dataset<Record<string, Tensor>>> {
  requireOptions(options, 'streamCsv');
  const { batchSize = 1024, ...others } = options;
  checkCount('streamCsv: batchSize', batchSize);
  const table = await openTable('streamCsv', path, others);
  return datasetOf({ size: Math.ceil(table.rowCount / batchSize), pass: () => batchesOf(table, batchSize) });
}
