export { type BatchOptions, Dataset, type ShuffleOptions } from './dataset.js';
export { readIdx } from './idx.js';
