// Rewrites TensorFlow 1's control flow and tensor arrays as If, While and tensor lists.

export { functionalizeFunction } from './function.js';
export { functionalize } from './graph.js';
export { isRewritten } from './passes.js';
