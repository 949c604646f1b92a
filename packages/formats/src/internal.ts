// For Haft's own packages. Nothing here is promised to stay.

export { CheckpointReader } from './checkpoint/reader.js';
export { Library } from './export/library.js';
export { attrProto, GRAPH_VERSIONS, NodeList, toEntries } from './export/nodes.js';
export { attrsFor, declaredType, findAttr, functionsIn, NO_BINDINGS, textAttr } from './graph/attrs.js';
export { CONTROL, type Edge, type NodeDef, parseEdge, tensorName } from './graph/body.js';
export { DecodedGraph } from './graph/decoded-graph.js';
export { foreignModelError } from './graph/foreign.js';
export { type GraphSummary, inspectGraphDef } from './graph/inspect.js';
export { translate } from './graph/op-kinds.js';
export { isAnonymous, isVariable, Resources, resourceKey } from './graph/resources.js';
export { type Cut, type Imported, importCut } from './graph/session.js';
export { Survey } from './graph/survey.js';
export * from './index.js';
export { normalizeBools, swapByteOrder } from './io/elements.js';
export { attempt } from './io/errors.js';
export { contextOf, listFolder, MAX_READ_BYTES, readBytes, statIfPresent, toPath, withFile } from './io/read.js';
export { encodeRecord } from './io/record.js';
export { writeAtomically } from './io/write.js';
export * from './proto/index.js';
export { type AssignOptions, SafetensorsReader } from './safetensors/reader.js';
export { writeTensors } from './safetensors/safetensors.js';
export { initialize } from './saved-model/initialize.js';
export { inspectSavedModel, type SavedModelSummary } from './saved-model/inspect.js';
export { type MetaGraph, readMetaGraph, surveyOf, tagsOf } from './saved-model/meta-graph.js';
