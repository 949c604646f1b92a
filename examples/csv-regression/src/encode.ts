// Turns the columns of a table into numbers that a network can learn from.

import { concat, isNan, type Tensor, tensor, where } from 'haft';

/** From a vector of one column to a matrix with a row for each of its cells. */
type Encoder = (column: Tensor) => Tensor;

/** A column with more kinds of text than this is taken for names or notes. */
const MOST_CATEGORIES = 50;

export function meanAndDeviation(column: Tensor): { mean: number; deviation: number } {
  const known = Array.from(column.cast('float64').dataSync()).filter((value) => !Number.isNaN(value));
  const mean = known.reduce((sum, value) => sum + value, 0) / known.length || 0;
  const variance = known.reduce((sum, value) => sum + (value - mean) ** 2, 0) / known.length;
  return { mean, deviation: Math.sqrt(variance) || 1 };
}

/** A missing number counts as the mean. */
function standardiser(seen: Tensor): Encoder {
  const { mean, deviation } = meanAndDeviation(seen);
  return (column) => {
    const scaled = column.cast('float64').sub(mean).div(deviation).cast('float32');
    return where(isNan(scaled), 0, scaled).expandDims(1);
  };
}

function oneHot(seen: Tensor<'string'>): Encoder | undefined {
  const categories = [...new Set(seen.dataSync())].sort();
  if (categories.length > MOST_CATEGORIES) return undefined;
  return (column) => column.expandDims(1).equal(tensor(categories)).cast('float32');
}

/** Learns how to encode each column. `names` leaves out those that cannot be used. */
export function encoderFor(table: Record<string, Tensor>): {
  names: string[];
  encode(columns: Record<string, Tensor>): Tensor;
} {
  const encoders = new Map<string, Encoder>();
  for (const [name, column] of Object.entries(table)) {
    const encoder = column.dtype === 'string' ? oneHot(column as Tensor<'string'>) : standardiser(column);
    if (encoder !== undefined) encoders.set(name, encoder);
  }
  return {
    names: [...encoders.keys()],
    encode: (columns) =>
      concat(
        [...encoders].map(([name, encoder]) => encoder(columns[name])),
        1,
      ),
  };
}
