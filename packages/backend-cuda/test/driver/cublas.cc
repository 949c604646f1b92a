#include "api/cublas.h"

#include <algorithm>

#include "floats.h"

namespace haft::cuda {

HAFT_CUBLAS_FUNCTIONS(TEST_DRIVER_DECLARE)

struct BlasObject : Object {
  StreamHandle stream = nullptr;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
};

namespace {

constexpr int kBlasInvalidValue = 7;

Float FloatOf(int type) {
  if (type == kBlasFloat32) return Float::kFloat32;
  if (type == kBlasFloat64) return Float::kFloat64;
  Expect(type == kBlasFloat16 || type == kBlasBfloat16, "a float type");
  return type == kBlasFloat16 ? Float::kFloat16 : Float::kBfloat16;
}

// A batch of column-major matrices. `rows` and `columns` are those after the operation.
struct Matrices {
  const void* data;
  int type;
  int operation;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int64_t stride;

  void Check() const {
    Expect(operation == kBlasAsIs || operation == kBlasTransposed, "a known operation");
    Expect(rows > 0 && columns > 0, "matrices that have elements");
    Expect(leading >= (operation == kBlasAsIs ? rows : columns), "a leading dimension that spans a column");
    Expect(reinterpret_cast<Address>(data) % 16 == 0, "matrices aligned for tensor cores");
  }

  int64_t At(int64_t matrix, int64_t row, int64_t column) const {
    return matrix * stride + (operation == kBlasAsIs ? row + column * leading : column + row * leading);
  }

  size_t Extent(int batch) const { return At(batch - 1, rows - 1, columns - 1) + 1; }
};

void Multiply(BlasHandle handle, const Matrices& a, const Matrices& b, const Matrices& c, int batch, int compute,
              int algorithm) {
  for (const Matrices* each : {&a, &b, &c}) each->Check();
  const Float type = FloatOf(c.type);
  const bool as_tf32 = compute == kBlasComputeTf32 && type == Float::kFloat32;
  Expect(a.type == c.type && b.type == c.type && algorithm == kBlasDefaultAlgorithm,
         "one type and the default algorithm");
  Expect(as_tf32 || compute == (type == Float::kFloat64 ? kBlasCompute64 : kBlasCompute32), "a fitting compute type");
  Expect(batch > 0 && c.Extent(batch) == static_cast<size_t>(batch * c.rows * c.columns), "a dense result");
  if (Use(handle).workspace == nullptr) ExpectNoCapture();
  Use(handle->stream)
      .Add([=, context = current_context, workspace = handle->workspace, room = handle->workspace_bytes] {
        Scribble(context, workspace, room);
        const auto left = ReadFloats(context, a.data, a.Extent(batch), type, as_tf32);
        const auto right = ReadFloats(context, b.data, b.Extent(batch), type, as_tf32);
        std::vector<double> sums(c.Extent(batch));
        for (int matrix = 0; matrix < batch; matrix++) {
          for (int column = 0; column < c.columns; column++) {
            for (int inner = 0; inner < a.columns; inner++) {
              const double scale = right[b.At(matrix, inner, column)];
              for (int row = 0; row < c.rows; row++)
                sums[c.At(matrix, row, column)] += left[a.At(matrix, row, inner)] * scale;
            }
          }
        }
        WriteFloats(context, const_cast<void*>(c.data), sums, type);
      });
}

}  // namespace

extern "C" const char* cublasGetStatusName(int /*status*/) {
  return LastReason();
}

int cublasCreate_v2(BlasHandle* handle) {
  return Call(__func__, kBlasInvalidValue, [&] {
    CurrentContext();
    ExpectNoCapture();
    *handle = new BlasObject();
  });
}

int cublasDestroy_v2(BlasHandle handle) {
  return Call(__func__, kBlasInvalidValue, [&] { Destroy(handle); });
}

// As the real one does, it forgets the workspace.
int cublasSetStream_v2(BlasHandle handle, StreamHandle stream) {
  return Call(__func__, kBlasInvalidValue, [&] {
    Use(handle).stream = &Use(stream);
    handle->workspace = nullptr;
    handle->workspace_bytes = 0;
  });
}

int cublasSetWorkspace_v2(BlasHandle handle, void* workspace, size_t bytes) {
  return Call(__func__, kBlasInvalidValue, [&] {
    Expect(reinterpret_cast<Address>(workspace) % 256 == 0 && bytes >= 16384, "an aligned workspace of 16 KiB or more");
    Use(handle).workspace = workspace;
    handle->workspace_bytes = bytes;
  });
}

int cublasSetMathMode(BlasHandle handle, int mode) {
  return Call(__func__, kBlasInvalidValue, [&] {
    Use(handle);
    Expect(mode == kBlasFullPrecisionSums, "sums in full precision");
  });
}

int cublasGemmEx(BlasHandle handle, int op_a, int op_b, int m, int n, int k, const void* alpha, const void* a,
                 int type_a, int lda, const void* b, int type_b, int ldb, const void* beta, void* c, int type_c,
                 int ldc, int compute, int algorithm) {
  return Call(__func__, kBlasInvalidValue, [&] {
    ExpectPlainScales(alpha, beta, FloatOf(type_c));
    Multiply(handle, {a, type_a, op_a, m, k, lda, 0}, {b, type_b, op_b, k, n, ldb, 0},
             {c, type_c, kBlasAsIs, m, n, ldc, 0}, 1, compute, algorithm);
  });
}

int cublasGemmStridedBatchedEx(BlasHandle handle, int op_a, int op_b, int m, int n, int k, const void* alpha,
                               const void* a, int type_a, int lda, long long stride_a, const void* b, int type_b,
                               int ldb, long long stride_b, const void* beta, void* c, int type_c, int ldc,
                               long long stride_c, int batch, int compute, int algorithm) {
  return Call(__func__, kBlasInvalidValue, [&] {
    ExpectPlainScales(alpha, beta, FloatOf(type_c));
    Multiply(handle, {a, type_a, op_a, m, k, lda, stride_a}, {b, type_b, op_b, k, n, ldb, stride_b},
             {c, type_c, kBlasAsIs, m, n, ldc, stride_c}, batch, compute, algorithm);
  });
}

}  // namespace haft::cuda
