#include "api/cudnn.h"

#include <algorithm>
#include <array>

#include "floats.h"

namespace haft::cuda {

HAFT_CUDNN_FUNCTIONS(TEST_DRIVER_DECLARE)

// Sizes are in cuDNN's order: the batch or the output channels, the channels, and then the spatial axes.
struct Layout {
  Float type = Float::kFloat32;
  std::vector<int> sizes;
  std::vector<int> strides;

  size_t count() const { return static_cast<size_t>(sizes[0]) * strides[0]; }
};

struct Geometry {
  std::vector<int> padding;
  std::vector<int> strides;
  std::vector<int> dilations;
  int accumulator = kDnnFloat32;
  int groups = 1;
  int math = kDnnDefaultMath;
};

struct DnnObject : Object {
  StreamHandle stream = nullptr;
};
struct TensorObject : Object, Layout {};
struct FilterObject : Object, Layout {};
struct ConvObject : Object, Geometry {};

namespace {

constexpr size_t kWorkspaceBytes = 1000;
// Listed as the fastest, but never to be run: it is an FFT or Winograd in each direction.
constexpr int kInexactAlgorithm = 5;

int DnnCall(const char* name, const std::function<void()>& body) {
  return Call(name, kDnnInternalError, body);
}

void Describe(Layout& layout, int type, int rank, const int* sizes) {
  Expect(rank == 4 || rank == 5, "a rank of 4 or 5");
  Expect(*std::min_element(sizes, sizes + rank) > 0, "positive sizes");
  const std::map<int, Float> types = {{kDnnFloat32, Float::kFloat32},
                                      {kDnnFloat64, Float::kFloat64},
                                      {kDnnFloat16, Float::kFloat16},
                                      {kDnnBfloat16, Float::kBfloat16}};
  Expect(types.count(type) == 1, "a float type");
  layout = {types.at(type), {sizes, sizes + rank}, std::vector<int>(rank, 1)};
  int span = sizes[1];
  for (int axis = rank - 1; axis > 1; span *= sizes[axis--]) layout.strides[axis] = span;
  layout.strides[0] = span;
}

struct Problem {
  Problem(DnnHandle handle, TensorHandle x, FilterHandle w, ConvHandle conv, TensorHandle y)
      : stream(Use(handle).stream), layouts{Use(x), Use(w), Use(y)}, geometry(Use(conv)) {
    const size_t rank = geometry.padding.size() + 2;
    for (const Layout& each : layouts) Expect(each.sizes.size() == rank && each.type == x->type, "one rank and type");
    Expect(x->sizes[0] == y->sizes[0] && y->sizes[1] == w->sizes[0], "an output that fits the batch and the filter");
    Expect(x->sizes[1] == w->sizes[1] * conv->groups && w->sizes[0] % conv->groups == 0,
           "channels that fit the groups");
    for (size_t axis = 2; axis < rank; axis++) {
      const int slack =
          x->sizes[axis] + 2 * conv->padding[axis - 2] - (w->sizes[axis] - 1) * conv->dilations[axis - 2] - 1;
      Expect(slack >= 0 && y->sizes[axis] == 1 + slack / conv->strides[axis - 2],
             "the output size that cuDNN computes");
    }
    if (x->type == Float::kFloat64) throw Refusal{kDnnNotSupported, "CUDNN_STATUS_NOT_SUPPORTED"};
    Expect(conv->accumulator == kDnnFloat32, "sums in float32");
  }

  // Calls `visit` with the position in each tensor of every product's three elements, from this spatial axis on.
  template <class Visit>
  void ForEachProduct(size_t axis, std::array<int64_t, 3> at, const Visit& visit) const {
    const auto& [x, w, y] = layouts;
    if (axis == x.sizes.size()) {
      for (int64_t out = 0; out < w.sizes[0]; out++) {
        const int64_t first = out / (w.sizes[0] / geometry.groups) * w.sizes[1];
        for (int in = 0; in < w.sizes[1]; in++)
          visit({at[0] + first + in, at[1] + out * w.strides[0] + in, at[2] + out});
      }
      return;
    }
    for (int64_t o = 0; o < y.sizes[axis]; o++) {
      for (int64_t t = 0; t < w.sizes[axis]; t++) {
        const int64_t p =
            o * geometry.strides[axis - 2] + t * geometry.dilations[axis - 2] - geometry.padding[axis - 2];
        if (p < 0 || p >= x.sizes[axis]) continue;
        ForEachProduct(axis + 1,
                       {at[0] + p * x.strides[axis], at[1] + t * w.strides[axis], at[2] + o * y.strides[axis]}, visit);
      }
    }
  }

  // Computes the tensor at `result` from the other two.
  void Compute(const ContextObject* context, const std::array<const void*, 3>& data, size_t result) const {
    const size_t a = (result + 1) % 3;
    const size_t b = (result + 2) % 3;
    const Float type = layouts[0].type;
    const auto left = ReadFloats(context, data[a], layouts[a].count(), type, geometry.math != kDnnFmaMath);
    const auto right = ReadFloats(context, data[b], layouts[b].count(), type, geometry.math != kDnnFmaMath);
    std::vector<double> sums(layouts[result].count());
    const auto add = [&](const std::array<int64_t, 3>& at) { sums[at[result]] += left[at[a]] * right[at[b]]; };
    for (int64_t image = 0; image < layouts[0].sizes[0]; image++) {
      ForEachProduct(2, {image * layouts[0].strides[0], 0, image * layouts[2].strides[0]}, add);
    }
    WriteFloats(context, const_cast<void*>(data[result]), sums, type);
  }

  void Rate(int requested, int* count, AlgorithmRating* ratings) const {
    ExpectNoCapture();
    Expect(requested >= 3, "room for the ratings");
    // Like the real one's, they may name tensor cores whatever the descriptor says.
    ratings[0] = {kInexactAlgorithm, 0, -1, 0, 1, kDnnDefaultMath, {}};
    ratings[1] = {0, kDnnNotSupported, -1, 0, 1, kDnnDefaultMath, {}};
    ratings[2] = {1, 0, -1, kWorkspaceBytes, 1, kDnnTensorMath, {}};
    *count = 3;
  }

  size_t Workspace(int algorithm) const {
    if (algorithm == 0) throw Refusal{kDnnNotSupported, "CUDNN_STATUS_NOT_SUPPORTED"};
    return kWorkspaceBytes;
  }

  void Run(const std::array<const void*, 3>& data, size_t result, const void* alpha, const void* beta, int algorithm,
           void* workspace, size_t room) const {
    ExpectPlainScales(alpha, beta, layouts[0].type);
    Expect(algorithm != kInexactAlgorithm && room >= Workspace(algorithm), "an exact algorithm, and its workspace");
    for (const void* each : data) Expect(reinterpret_cast<Address>(each) % 16 == 0, "tensors aligned to 16 bytes");
    Use(stream).Add([=, problem = *this, context = current_context] {
      Scribble(context, workspace, room);
      problem.Compute(context, data, result);
    });
  }

  StreamHandle stream;
  // Of the image, the filter and the output.
  std::array<Layout, 3> layouts;
  Geometry geometry;
};

}  // namespace

extern "C" const char* cudnnGetErrorString(int /*status*/) {
  return LastReason();
}

#define TEST_DRIVER_LIFETIME(suffix, Handle)                                          \
  int cudnnCreate##suffix(std::add_pointer_t<Handle> handle) {                        \
    return DnnCall(__func__, [&] { *handle = new std::remove_pointer_t<Handle>(); }); \
  }                                                                                   \
  int cudnnDestroy##suffix(Handle handle) {                                           \
    return DnnCall(__func__, [&] { Destroy(handle); });                               \
  }

TEST_DRIVER_LIFETIME(, DnnHandle)
TEST_DRIVER_LIFETIME(TensorDescriptor, TensorHandle)
TEST_DRIVER_LIFETIME(FilterDescriptor, FilterHandle)
TEST_DRIVER_LIFETIME(ConvolutionDescriptor, ConvHandle)

int cudnnSetStream(DnnHandle handle, StreamHandle stream) {
  return DnnCall(__func__, [&] { Use(handle).stream = &Use(stream); });
}

int cudnnSetTensorNdDescriptor(TensorHandle tensor, int type, int rank, const int* sizes, const int* strides) {
  return DnnCall(__func__, [&] {
    Describe(Use(tensor), type, rank, sizes);
    Expect(std::equal(strides, strides + rank, tensor->strides.begin()), "a dense tensor with its channels last");
  });
}

int cudnnSetFilterNdDescriptor(FilterHandle filter, int type, int format, int rank, const int* sizes) {
  return DnnCall(__func__, [&] {
    Expect(format == kDnnChannelsLast, "a filter with its channels last");
    Describe(Use(filter), type, rank, sizes);
  });
}

int cudnnSetConvolutionNdDescriptor(ConvHandle conv, int axes, const int* padding, const int* strides,
                                    const int* dilations, int mode, int accumulator) {
  return DnnCall(__func__, [&] {
    Expect(mode == kDnnCorrelation, "a correlation");
    for (int axis = 0; axis < axes; axis++) {
      Expect(padding[axis] >= 0 && strides[axis] > 0 && dilations[axis] > 0, "a window that moves forwards");
    }
    Geometry& geometry = Use(conv);
    geometry = {{padding, padding + axes}, {strides, strides + axes}, {dilations, dilations + axes}, accumulator};
  });
}

int cudnnSetConvolutionGroupCount(ConvHandle conv, int groups) {
  return DnnCall(__func__, [&] { Use(conv).groups = groups; });
}

int cudnnSetConvolutionMathType(ConvHandle conv, int math) {
  return DnnCall(__func__, [&] { Use(conv).math = math; });
}

int cudnnGetConvolutionForwardAlgorithm_v7(DnnHandle handle, TensorHandle x, FilterHandle w, ConvHandle conv,
                                           TensorHandle y, int requested, int* count, AlgorithmRating* ratings) {
  return DnnCall(__func__, [&] { Problem(handle, x, w, conv, y).Rate(requested, count, ratings); });
}

int cudnnGetConvolutionBackwardDataAlgorithm_v7(DnnHandle handle, FilterHandle w, TensorHandle y, ConvHandle conv,
                                                TensorHandle x, int requested, int* count, AlgorithmRating* ratings) {
  return DnnCall(__func__, [&] { Problem(handle, x, w, conv, y).Rate(requested, count, ratings); });
}

int cudnnGetConvolutionBackwardFilterAlgorithm_v7(DnnHandle handle, TensorHandle x, TensorHandle y, ConvHandle conv,
                                                  FilterHandle w, int requested, int* count, AlgorithmRating* ratings) {
  return DnnCall(__func__, [&] { Problem(handle, x, w, conv, y).Rate(requested, count, ratings); });
}

int cudnnGetConvolutionForwardWorkspaceSize(DnnHandle handle, TensorHandle x, FilterHandle w, ConvHandle conv,
                                            TensorHandle y, int algorithm, size_t* bytes) {
  return DnnCall(__func__, [&] { *bytes = Problem(handle, x, w, conv, y).Workspace(algorithm); });
}

int cudnnGetConvolutionBackwardDataWorkspaceSize(DnnHandle handle, FilterHandle w, TensorHandle y, ConvHandle conv,
                                                 TensorHandle x, int algorithm, size_t* bytes) {
  return DnnCall(__func__, [&] { *bytes = Problem(handle, x, w, conv, y).Workspace(algorithm); });
}

int cudnnGetConvolutionBackwardFilterWorkspaceSize(DnnHandle handle, TensorHandle x, TensorHandle y, ConvHandle conv,
                                                   FilterHandle w, int algorithm, size_t* bytes) {
  return DnnCall(__func__, [&] { *bytes = Problem(handle, x, w, conv, y).Workspace(algorithm); });
}

int cudnnConvolutionForward(DnnHandle handle, const void* alpha, TensorHandle x, const void* image, FilterHandle w,
                            const void* filter, ConvHandle conv, int algorithm, void* workspace, size_t room,
                            const void* beta, TensorHandle y, void* output) {
  return DnnCall(__func__, [&] {
    Problem(handle, x, w, conv, y).Run({image, filter, output}, 2, alpha, beta, algorithm, workspace, room);
  });
}

int cudnnConvolutionBackwardData(DnnHandle handle, const void* alpha, FilterHandle w, const void* filter,
                                 TensorHandle y, const void* output, ConvHandle conv, int algorithm, void* workspace,
                                 size_t room, const void* beta, TensorHandle x, void* image) {
  return DnnCall(__func__, [&] {
    Problem(handle, x, w, conv, y).Run({image, filter, output}, 0, alpha, beta, algorithm, workspace, room);
  });
}

int cudnnConvolutionBackwardFilter(DnnHandle handle, const void* alpha, TensorHandle x, const void* image,
                                   TensorHandle y, const void* output, ConvHandle conv, int algorithm, void* workspace,
                                   size_t room, const void* beta, FilterHandle w, void* filter) {
  return DnnCall(__func__, [&] {
    Problem(handle, x, w, conv, y).Run({image, filter, output}, 1, alpha, beta, algorithm, workspace, room);
  });
}

}  // namespace haft::cuda
