// The parts of TensorFlow's messages that Haft reads and writes. Fields that are not listed are skipped.
//
// A map is declared as what it is on the wire, a list of entries, so that no name from a file becomes a property of an
// object. `toMap` turns one into a Map.

import { DATA_TYPES } from './data-type.js';
import type { Decoded, Fields } from './schema.js';

type Messages = Record<string, Fields>;

function entry<const Value extends string, const Key extends string = 'string'>(
  value: Value,
  key = 'string' as Key,
): { key: readonly [1, Key]; value: readonly [2, Value] } {
  return { key: [1, key], value: [2, value] };
}

const TENSORS = {
  TensorShapeProto: { dim: [2, 'Dim[]'], unknownRank: [3, 'bool'] },
  Dim: { size: [1, 'int64'] },
  TensorProto: {
    dtype: [1, 'DataType'],
    tensorShape: [2, 'TensorShapeProto'],
    tensorContent: [4, 'bytes'],
    floatVal: [5, 'float[]'],
    doubleVal: [6, 'double[]'],
    intVal: [7, 'int32[]'],
    stringVal: [8, 'bytes[]'],
    scomplexVal: [9, 'float[]'],
    int64Val: [10, 'int64[]'],
    boolVal: [11, 'bool[]'],
    dcomplexVal: [12, 'double[]'],
    halfVal: [13, 'int32[]'],
    variantVal: [15, 'VariantTensorDataProto[]'],
    uint32Val: [16, 'uint32[]'],
    uint64Val: [17, 'uint64[]'],
    float8Val: [18, 'bytes'],
  },
  VariantTensorDataProto: { typeName: [1, 'string'], metadata: [2, 'bytes'], tensors: [3, 'TensorProto[]'] },
  TensorSliceProto: { extent: [1, 'Extent[]'] },
  Extent: { start: [1, 'int64'], hasLength: { oneOf: { length: [2, 'int64'] } } },
  VersionDef: { producer: [1, 'int32'], minConsumer: [2, 'int32'], badConsumers: [3, 'int32[]'] },
} as const satisfies Messages;

const GRAPHS = {
  GraphDef: { node: [1, 'NodeDef[]'], library: [2, 'FunctionDefLibrary'], versions: [4, 'VersionDef'] },
  NodeDef: {
    name: [1, 'string'],
    op: [2, 'string'],
    input: [3, 'string[]'],
    device: [4, 'string'],
    attr: [5, 'AttrEntry[]'],
  },
  AttrEntry: entry('AttrValue'),
  AttrValue: {
    value: {
      oneOf: {
        list: [1, 'AttrList'],
        s: [2, 'bytes'],
        i: [3, 'int64'],
        f: [4, 'float'],
        b: [5, 'bool'],
        type: [6, 'DataType'],
        shape: [7, 'TensorShapeProto'],
        tensor: [8, 'TensorProto'],
        placeholder: [9, 'string'],
        func: [10, 'NameAttrList'],
      },
    },
  },
  AttrList: {
    s: [2, 'bytes[]'],
    i: [3, 'int64[]'],
    f: [4, 'float[]'],
    b: [5, 'bool[]'],
    type: [6, 'DataType[]'],
    shape: [7, 'TensorShapeProto[]'],
    tensor: [8, 'TensorProto[]'],
    func: [9, 'NameAttrList[]'],
  },
  NameAttrList: { name: [1, 'string'], attr: [2, 'AttrEntry[]'] },
  FunctionDefLibrary: { function: [1, 'FunctionDef[]'], gradient: [2, 'GradientDef[]'] },
  GradientDef: { functionName: [1, 'string'], gradientFunc: [2, 'string'] },
  FunctionDef: {
    signature: [1, 'OpDef'],
    nodeDef: [3, 'NodeDef[]'],
    ret: [4, 'StringEntry[]'],
    attr: [5, 'AttrEntry[]'],
    controlRet: [6, 'StringEntry[]'],
    argAttr: [7, 'ArgAttrsEntry[]'],
  },
  StringEntry: entry('string'),
  ArgAttrsEntry: entry('ArgAttrs', 'uint32'),
  ArgAttrs: { attr: [1, 'AttrEntry[]'] },
  OpList: { op: [1, 'OpDef[]'] },
  OpDef: {
    name: [1, 'string'],
    inputArg: [2, 'ArgDef[]'],
    outputArg: [3, 'ArgDef[]'],
    attr: [4, 'AttrDef[]'],
    description: [6, 'string'],
    isStateful: [17, 'bool'],
    controlOutput: [20, 'string[]'],
  },
  ArgDef: {
    name: [1, 'string'],
    type: [3, 'DataType'],
    typeAttr: [4, 'string'],
    numberAttr: [5, 'string'],
    typeListAttr: [6, 'string'],
    handleData: [7, 'DtypeAndShape[]'],
    isRef: [16, 'bool'],
  },
  DtypeAndShape: { dtype: [1, 'DataType'], shape: [2, 'TensorShapeProto'] },
  AttrDef: { name: [1, 'string'], type: [2, 'string'], defaultValue: [3, 'AttrValue'] },
} as const satisfies Messages;

const OPTIONS = {
  ConfigProto: { deviceCount: [1, 'CountEntry[]'], allowSoftPlacement: [7, 'bool'] },
  CountEntry: entry('int32'),
  RunOptions: { traceLevel: [1, 'int32'] },
} as const satisfies Messages;

const SAVED_MODELS = {
  // A SavedModel whose meta graphs stay encoded, so that they keep the fields that are not listed here.
  EncodedSavedModel: { metaGraphs: [2, 'bytes[]'] },
  SavedModel: { savedModelSchemaVersion: [1, 'int64'], metaGraphs: [2, 'MetaGraphDef[]'] },
  MetaGraphDef: {
    metaInfoDef: [1, 'MetaInfoDef'],
    graphDef: [2, 'GraphDef'],
    saverDef: [3, 'SaverDef'],
    collectionDef: [4, 'CollectionEntry[]'],
    signatureDef: [5, 'SignatureEntry[]'],
    assetFileDef: [6, 'AssetFileDef[]'],
    objectGraphDef: [7, 'SavedObjectGraph'],
  },
  MetaInfoDef: {
    strippedOpList: [2, 'OpList'],
    tags: [4, 'string[]'],
    tensorflowVersion: [5, 'string'],
    strippedDefaultAttrs: [7, 'bool'],
  },
  SaverDef: {
    filenameTensorName: [1, 'string'],
    saveTensorName: [2, 'string'],
    restoreOpName: [3, 'string'],
    sharded: [5, 'bool'],
    version: [7, 'CheckpointFormatVersion'],
  },
  CollectionEntry: entry('CollectionDef'),
  CollectionDef: {
    kind: { oneOf: { nodeList: [1, 'NodeList'], bytesList: [2, 'BytesList'], anyList: [5, 'AnyList'] } },
  },
  NodeList: { value: [1, 'string[]'] },
  BytesList: { value: [1, 'bytes[]'] },
  AnyList: { value: [1, 'google.protobuf.Any[]'] },
  'google.protobuf.Any': { typeUrl: [1, 'string'], value: [2, 'bytes'] },
  SignatureEntry: entry('SignatureDef'),
  SignatureDef: {
    inputs: [1, 'TensorInfoEntry[]'],
    outputs: [2, 'TensorInfoEntry[]'],
    methodName: [3, 'string'],
    defaults: [4, 'TensorEntry[]'],
  },
  TensorEntry: entry('TensorProto'),
  TensorInfoEntry: entry('TensorInfo'),
  TensorInfo: {
    encoding: { oneOf: { name: [1, 'string'], cooSparse: [4, 'CooSparse'], compositeTensor: [5, 'CompositeTensor'] } },
    dtype: [2, 'DataType'],
    tensorShape: [3, 'TensorShapeProto'],
  },
  CooSparse: { valuesTensorName: [1, 'string'], indicesTensorName: [2, 'string'], denseShapeTensorName: [3, 'string'] },
  CompositeTensor: { typeSpec: [1, 'TypeSpecProto'], components: [2, 'TensorInfo[]'] },
  TypeSpecProto: { typeSpecClassName: [3, 'string'] },
  AssetFileDef: { tensorInfo: [1, 'TensorInfo'], filename: [2, 'string'] },
  VariableDef: {
    variableName: [1, 'string'],
    initializerName: [2, 'string'],
    snapshotName: [3, 'string'],
    saveSliceInfoDef: [4, 'SaveSliceInfoDef'],
    isResource: [5, 'bool'],
    initialValueName: [6, 'string'],
    trainable: [7, 'bool'],
  },
  SaveSliceInfoDef: {
    fullName: [1, 'string'],
    fullShape: [2, 'int64[]'],
    varOffset: [3, 'int64[]'],
    varShape: [4, 'int64[]'],
  },
} as const satisfies Messages;

const OBJECT_GRAPHS = {
  TrackableObjectGraph: { nodes: [1, 'TrackableObject[]'] },
  TrackableObject: {
    children: [1, 'ObjectReference[]'],
    attributes: [2, 'SerializedTensor[]'],
    slotVariables: [3, 'SlotVariableReference[]'],
  },
  ObjectReference: { nodeId: [1, 'int32'], localName: [2, 'string'] },
  SerializedTensor: { name: [1, 'string'], fullName: [2, 'string'], checkpointKey: [3, 'string'] },
  SlotVariableReference: {
    originalVariableNodeId: [1, 'int32'],
    slotName: [2, 'string'],
    slotVariableNodeId: [3, 'int32'],
  },
  SavedObjectGraph: { nodes: [1, 'SavedObject[]'], concreteFunctions: [2, 'ConcreteFunctionEntry[]'] },
  SavedObject: {
    children: [1, 'ObjectReference[]'],
    slotVariables: [3, 'SlotVariableReference[]'],
    kind: {
      oneOf: {
        userObject: [4, 'SavedUserObject'],
        asset: [5, 'SavedAsset'],
        function: [6, 'SavedFunction'],
        variable: [7, 'SavedVariable'],
        bareConcreteFunction: [8, 'SavedBareConcreteFunction'],
        constant: [9, 'SavedConstant'],
        resource: [10, 'SavedResource'],
      },
    },
  },
  SavedUserObject: { identifier: [1, 'string'], version: [2, 'VersionDef'] },
  SavedResource: { device: [1, 'string'] },
  SavedAsset: { assetFileDefIndex: [1, 'int32'] },
  SavedFunction: { concreteFunctions: [1, 'string[]'] },
  SavedVariable: {
    dtype: [1, 'DataType'],
    shape: [2, 'TensorShapeProto'],
    trainable: [3, 'bool'],
    name: [6, 'string'],
  },
  SavedBareConcreteFunction: {
    concreteFunctionName: [1, 'string'],
    argumentKeywords: [2, 'string[]'],
    allowedPositionalArguments: [3, 'int64'],
  },
  SavedConstant: { operation: [1, 'string'] },
  ConcreteFunctionEntry: entry('SavedConcreteFunction'),
  SavedConcreteFunction: {
    boundInputs: [2, 'int32[]'],
    canonicalizedInputSignature: [3, 'StructuredValue'],
    outputSignature: [4, 'StructuredValue'],
  },
  StructuredValue: {
    kind: {
      oneOf: { tensorSpecValue: [33, 'TensorSpecProto'], tupleValue: [52, 'TupleValue'], dictValue: [53, 'DictValue'] },
    },
  },
  TensorSpecProto: { name: [1, 'string'], shape: [2, 'TensorShapeProto'], dtype: [3, 'DataType'] },
  TupleValue: { values: [1, 'StructuredValue[]'] },
  DictValue: { fields: [1, 'FieldEntry[]'] },
  FieldEntry: entry('StructuredValue'),
} as const satisfies Messages;

const CHECKPOINTS = {
  CheckpointState: {
    modelCheckpointPath: [1, 'string'],
    allModelCheckpointPaths: [2, 'string[]'],
    allModelCheckpointTimestamps: [3, 'double[]'],
    lastPreservedTimestamp: [4, 'double'],
  },
  BundleHeaderProto: { numShards: [1, 'int32'], endianness: [2, 'int32'], version: [3, 'VersionDef'] },
  BundleEntryProto: {
    dtype: [1, 'DataType'],
    shape: [2, 'TensorShapeProto'],
    shardId: [3, 'int32'],
    offset: [4, 'int64'],
    size: [5, 'int64'],
    crc32c: [6, 'fixed32'],
    slices: [7, 'TensorSliceProto[]'],
  },
  SavedTensorSlices: { meta: [1, 'SavedTensorSliceMeta'], data: [2, 'SavedSlice'] },
  SavedTensorSliceMeta: { tensor: [1, 'SavedSliceMeta[]'] },
  SavedSliceMeta: {
    name: [1, 'string'],
    shape: [2, 'TensorShapeProto'],
    type: [3, 'DataType'],
    slice: [4, 'TensorSliceProto[]'],
  },
  // The data is a TensorProto, left encoded because its values are too many for JavaScript arrays.
  SavedSlice: { name: [1, 'string'], slice: [2, 'TensorSliceProto'], data: [3, 'bytes'] },
} as const satisfies Messages;

const EVENTS = {
  Event: {
    wallTime: [1, 'double'],
    step: [2, 'int64'],
    fileVersion: [3, 'string'],
    summary: [5, 'Summary'],
    sessionLog: [7, 'SessionLog'],
  },
  Summary: { value: [1, 'SummaryValue[]'] },
  // As one of a choice, a value of 0 is written too.
  SummaryValue: { tag: [1, 'string'], value: { oneOf: { simpleValue: [2, 'float'] } } },
  SessionLog: { status: [1, 'int32'] },
} as const satisfies Messages;

export const SCHEMA = {
  messages: { ...TENSORS, ...GRAPHS, ...OPTIONS, ...SAVED_MODELS, ...OBJECT_GRAPHS, ...CHECKPOINTS, ...EVENTS },
  enums: { DataType: DATA_TYPES, CheckpointFormatVersion: { LEGACY: 0, V1: 1, V2: 2 } },
} as const;

export type MessageName = keyof typeof SCHEMA.messages;

/** A decoded message, such as `Proto<'NodeDef'>`. */
export type Proto<Name extends MessageName> = Decoded<typeof SCHEMA, Name>;

/** A map field as a Map. Of entries with one key, the last wins. */
export function toMap<Key, Value>(
  entries: readonly { readonly key: Key; readonly value: Value | undefined }[],
): Map<Key, Value> {
  const map = new Map<Key, Value>();
  for (const { key, value } of entries) {
    if (value !== undefined) map.set(key, value);
  }
  return map;
}
