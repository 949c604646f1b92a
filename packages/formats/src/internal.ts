// For Haft's own packages. Nothing here is promised to stay.

export { CheckpointReader } from './checkpoint/reader.js';
export { swapByteOrder } from './io/elements.js';
export { attempt } from './io/errors.js';
export { MAX_READ_BYTES } from './io/read.js';
export * from './proto/index.js';
