export type { ReadOptions } from './io/read.js';
