export { type BatchOptions, Dataset, type ShuffleOptions } from './dataset.js';
export { type ReadOptions, readIdx } from './idx.js';
