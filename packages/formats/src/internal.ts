// For Haft's own packages. Nothing here is promised to stay.

export { CheckpointReader } from './checkpoint/reader.js';
export { foreignModelError } from './graph/foreign.js';
export { type GraphSummary, inspectGraphDef } from './graph/inspect.js';
export { swapByteOrder } from './io/elements.js';
export { attempt } from './io/errors.js';
export { MAX_READ_BYTES, readBytes, statIfPresent, withFile } from './io/read.js';
export { writeAtomically } from './io/write.js';
export * from './proto/index.js';
export { inspectSavedModel, type SavedModelSummary } from './saved-model/inspect.js';
