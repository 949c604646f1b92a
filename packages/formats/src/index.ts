export { loadCheckpoint } from './checkpoint/load.js';
export type { CheckpointObject, CheckpointSlot } from './checkpoint/object-graph.js';
export { type Checkpoint, openCheckpoint } from './checkpoint/open.js';
export { saveCheckpoint } from './checkpoint/save.js';
export { saveGraphDef } from './export/graph-def.js';
export { type SaveSavedModelOptions, saveSavedModel } from './export/saved-model.js';
export type { ExportableModel, ExportedSignature } from './export/sources.js';
export type { ExportedFunction, ExportedOutputs, InputSpecs } from './export/tracing.js';
export { type Graph, loadGraphDef } from './graph/load.js';
export type { Named } from './io/named-tensors.js';
export type { ReadOptions } from './io/read.js';
export { readNpy, writeNpy } from './npy/npy.js';
export { type ReadNpzOptions, readNpz, type WriteNpzOptions, writeNpz } from './npy/npz.js';
export {
  inspectSafetensors,
  readSafetensors,
  type SafetensorsInfo,
  type WriteSafetensorsOptions,
  writeSafetensors,
} from './safetensors/safetensors.js';
export {
  type LoadSavedModelOptions,
  loadSavedModel,
  type ModelRunOptions,
  type SavedModel,
} from './saved-model/load.js';
export type { ModelSignature } from './saved-model/signatures.js';
