// Written by `npm run test:interop -- kernels --update`.

/** A line names an op that TensorFlow 2.19 cannot run on a CPU, or a type attribute and the dtypes that it cannot take. */
export const MISSING_KERNELS = `Abs.T uint8 uint16 uint32 uint64
AccumulateNV2
Add.T uint16 uint32 uint64
AdjustContrastv2.T float16 bfloat16 float64
AdjustHue.T float16 bfloat16 float64
AdjustSaturation.T float16 bfloat16 float64
AnonymousHashTable.key_dtype int8 int16 uint8 uint16 uint32 uint64
AnonymousHashTable.value_dtype float16 bfloat16 int8 int16 uint8 uint16 uint32 uint64
AnonymousMutableHashTable.key_dtype int8 int16 uint8 uint16 uint32 uint64
AnonymousMutableHashTable.value_dtype float16 bfloat16 int8 int16 uint8 uint16 uint32 uint64
AnonymousMutableHashTableOfTensors.key_dtype int8 int16 uint8 uint16 uint32 uint64
AnonymousMutableHashTableOfTensors.value_dtype float16 bfloat16 int8 int16 uint8 uint16 uint32 uint64
ApproximateEqual.T float16 bfloat16 int8 int16 int32 int64 uint8 uint16 uint32 uint64 complex64 complex128
ArgMin.Tidx int16
ArgMin.output_type int16 uint16
AvgPool3D.T float16 float64
AvgPool3DGrad.T float16 float64
BatchMatMul.T int8 int16 uint8 uint16 uint32 uint64
BatchMatMulV2.T int8 uint8 uint16 uint32 uint64
BatchMatMulV3.Ta float16 uint16 uint32 uint64
BatchMatMulV3.Tb float16 uint16 uint32 uint64
BatchMatMulV3.Tout float16 int8 uint8 uint16 uint32 uint64
BatchNormWithGlobalNormalization.T bfloat16
BatchToSpace.T complex64 complex128 bool string
BatchToSpaceND.T complex64 complex128 bool string
Cholesky.T float16
ClipByValue.T uint32 uint64
Conv2DBackpropFilter.T int32
CropAndResize.T bfloat16 uint32 uint64
CropAndResizeGradBoxes.T bfloat16 uint32 uint64
CropAndResizeGradImage.T bfloat16
CrossReplicaSum
Diag.T bfloat16
DiagPart.T bfloat16
Digamma.T bfloat16
Einsum.T int8 int16 uint8 uint16 uint32 uint64
Erfinv.T float16 bfloat16
ExtractImagePatches.T bool string
FusedBatchNorm.T float16 bfloat16 float64
FusedBatchNormGrad.T float16 bfloat16 float64
FusedBatchNormGradV2.T float64
FusedBatchNormGradV2.U float16 bfloat16 float64
FusedBatchNormGradV3.T float64
FusedBatchNormGradV3.U float16 bfloat16 float64
FusedBatchNormV2.T float64
FusedBatchNormV2.U float16 bfloat16 float64
FusedBatchNormV3.T float64
FusedBatchNormV3.U float16 bfloat16 float64
HashTableV2.key_dtype int8 int16 uint8 uint16 uint32 uint64
HashTableV2.value_dtype float16 bfloat16 int8 int16 uint8 uint16 uint32 uint64
Igamma.T float16 bfloat16
IgammaGradA.T float16 bfloat16
Igammac.T float16 bfloat16
LRN.T bfloat16 float64
LRNGrad.T bfloat16 float64
Lgamma.T bfloat16
LinSpace.T float16 bfloat16
ListDiff.T complex64 complex128 bool
LogMatrixDeterminant.T float16
Lu.T float16
MatMul.T int8 int16 uint8 uint16 uint32 uint64
MatrixBandPart.T string
MatrixDeterminant.T float16
MatrixDiag.T string
MatrixDiagPart.T string
MatrixDiagPartV2.T string
MatrixDiagPartV3.T string
MatrixDiagV2.T string
MatrixDiagV3.T string
MatrixSetDiag.T string
MatrixSetDiagV2.T string
MatrixSetDiagV3.T string
MatrixSolve.T float16
MatrixSolveLs.T float16
MatrixTriangularSolve.T float16 bfloat16
MaxPool.T uint32 uint64
MaxPool3D.T float16 float64
MaxPool3DGrad.T float16 float64
MaxPool3DGrad.TInput float16 float64
MaxPool3DGradGrad.T float16 float64
MaxPoolGradGradWithArgmax
MaxPoolGradWithArgmax.Targmax int32
MaxPoolV2.T uint32 uint64
Mod.T float16 bfloat16 int8 int16 uint8 uint16 uint32 uint64
Multinomial.T int8 int16 int32 int64 uint8 uint16 uint32 uint64
MutableHashTableOfTensorsV2.key_dtype int8 int16 uint8 uint16 uint32 uint64
MutableHashTableOfTensorsV2.value_dtype float16 bfloat16 int8 int16 uint8 uint16 uint32 uint64
MutableHashTableV2.key_dtype int8 int16 uint8 uint16 uint32 uint64
MutableHashTableV2.value_dtype float16 bfloat16 int8 int16 uint8 uint16 uint32 uint64
Ndtri.T float16 bfloat16
NonMaxSuppressionV2.T bfloat16 float64
NonMaxSuppressionV2.T_threshold bfloat16 float64
NonMaxSuppressionV3.T bfloat16 float64
NonMaxSuppressionV3.T_threshold bfloat16 float64
NonMaxSuppressionV4.T bfloat16 float64
NonMaxSuppressionV4.T_threshold bfloat16 float64
NonMaxSuppressionV5.T bfloat16 float64
Polygamma.T float16 bfloat16
Pow.T uint8 uint16 uint32 uint64
RaggedRange.T bfloat16
Range.Tidx int8 int16 uint8 uint16 uint32 uint64
RealDiv.T int8 int16 int32 int64 uint8 uint16 uint32 uint64
ResizeArea.T uint32 uint64
ResizeBicubic.T uint32 uint64
ResizeBicubicGrad.T float16 bfloat16
ResizeBilinear.T uint32 uint64
ResizeNearestNeighbor.T uint32 uint64
ResizeNearestNeighborGrad.T int16 int64 uint16 uint32 uint64
ResourceApplyAdaMax.T bfloat16
ResourceSparseApplyCenteredRMSProp.T bfloat16
ResourceSparseApplyRMSProp.T bfloat16
Rint.T float16 bfloat16
Round.T int8 int16 uint8 uint16 uint32 uint64
ScatterNd.Tindices int16
SegmentMaxV2
SegmentMinV2
SegmentProdV2
SegmentSumV2
SelfAdjointEigV2.T float16
Snapshot.T string
SpaceToBatch.T complex64 complex128 bool string
SpaceToBatchND.T complex64 complex128 bool string
SparseTensorDenseMatMul.T int8 int16 int64 uint8 uint16 uint32 uint64
SquaredDifference.T int8 int16 uint8 uint16 uint32 uint64
StatelessMultinomial.T int8 int16 int32 int64 uint8 uint16 uint32 uint64
StatelessRandomNormal.Tseed uint32 uint64
StatelessRandomUniform.Tseed uint32 uint64
StatelessRandomUniformInt.Tseed uint32 uint64
StatelessRandomUniformInt.dtype uint32 uint64
StatelessRandomUniformIntV2.dtype uint32 uint64
StatelessTruncatedNormal.Tseed uint32 uint64
StridedSliceGrad.Index int16
Svd.T float16
TPUReplicatedInput
TPUReplicatedOutput
TensorScatterAdd.T bool
TensorScatterAdd.Tindices int16 uint16
TensorScatterMax.T bool
TensorScatterMax.Tindices int16 uint16
TensorScatterMin.T bool
TensorScatterMin.Tindices int16 uint16
TensorScatterSub.Tindices int16 uint16
TensorScatterUpdate.Tindices int16 uint16
TensorStridedSliceUpdate.Index int16
TruncateMod.T float16 bfloat16 int8 int16 uint8 uint16 uint32 uint64
Unique.T complex64 complex128
UniqueV2.T complex64 complex128
UniqueWithCounts.T complex64 complex128
UniqueWithCountsV2.T complex64 complex128
UnsortedSegmentMax.Tindices int16
UnsortedSegmentMin.Tindices int16
UnsortedSegmentProd.Tindices int16
Zeta.T float16 bfloat16`;
