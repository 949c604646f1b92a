#include "runtime/dnn.h"

#include <algorithm>
#include <climits>

namespace haft::cuda {
namespace {

constexpr size_t kMaxWorkspaceBytes = size_t{1} << 30;

size_t ElementCount(const std::vector<int>& shape) {
  int64_t count = 1;
  for (const int size : shape) {
    Require(size > 0 && count * size <= INT_MAX, "a convolution's tensors to have between 1 and 2^31 elements");
    count *= size;
  }
  return count;
}

// Whatever the layout, cuDNN lists the channels second.
std::vector<int> ChannelsSecond(std::vector<int> values) {
  std::rotate(values.begin() + 1, values.end() - 1, values.end());
  return values;
}

std::vector<int> DenseStrides(const std::vector<int>& shape) {
  std::vector<int> strides(shape.size(), 1);
  for (size_t axis = shape.size() - 1; axis > 0; axis--) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

// False if cuDNN refuses. Any other failure throws.
template <class Call, class... Arguments>
bool Accepts(const Call& call, Arguments... arguments) {
  const int status = call.Try(arguments...);
  if (Cudnn::IsRefusal(status)) return false;
  call.Check(status);
  return true;
}

// Those that only multiply and add. FFT and Winograd lose digits, and spread a NaN over its neighbours.
std::vector<int> PlainAlgorithms(Computed computed) {
  if (computed == Computed::kOutput) return {kDnnForwardPrecomputedGemm, kDnnForwardGemm};
  if (computed == Computed::kImage) return {kDnnData1, kDnnData0};
  return {kDnnFilter1, kDnnFilter0, kDnnFilter3};
}

// On float32, cuDNN's default is TF32.
int MathOf(const ConvolutionProblem& problem) {
  if (problem.type.size == 2) return kDnnTensorMath;
  return problem.type.dnn == kDnnFloat32 && !problem.allows_tf32 ? kDnnFmaMath : kDnnDefaultMath;
}

}  // namespace

Dnn::Dnn(const std::string& path, StreamHandle stream)
    : api(path), handle(Make<DnnHandle>(api.cudnnCreate, api.cudnnDestroy)) {
  api.cudnnSetStream(handle.get(), stream);
}

Convolution::Convolution(const Dnn& dnn, const ConvolutionProblem& problem)
    : dnn_(dnn), computed_(problem.computed), type_(problem.type) {
  const size_t axes = problem.strides.size();
  Require((axes == 2 || axes == 3) && problem.dilations.size() == axes && problem.padding.size() == axes,
          "a convolution over two or three axes");
  size_t next = 0;
  for (const auto* shape : {&problem.image, &problem.filter, &problem.output}) {
    Require(shape->size() == axes + 2, "a convolution's tensors to have one rank");
    byte_lengths_[next++] = ElementCount(*shape) * type_.size;
  }
  const Cudnn& api = dnn.api;
  image_ = Make<TensorHandle>(api.cudnnCreateTensorDescriptor, api.cudnnDestroyTensorDescriptor);
  output_ = Make<TensorHandle>(api.cudnnCreateTensorDescriptor, api.cudnnDestroyTensorDescriptor);
  filter_ = Make<FilterHandle>(api.cudnnCreateFilterDescriptor, api.cudnnDestroyFilterDescriptor);
  conv_ = Make<ConvHandle>(api.cudnnCreateConvolutionDescriptor, api.cudnnDestroyConvolutionDescriptor);
}

std::unique_ptr<const Convolution> Convolution::Prepare(const Dnn& dnn, const ConvolutionProblem& problem) {
  auto convolution = std::make_unique<Convolution>(dnn, problem);
  if (!convolution->Describe(problem)) return nullptr;
  const int math = MathOf(problem);
  const std::vector<int> plain = PlainAlgorithms(problem.computed);
  for (const AlgorithmRating& rating : convolution->RateAlgorithms()) {
    if (rating.status != 0 || std::count(plain.begin(), plain.end(), rating.algo) == 0) continue;
    if (convolution->TryAlgorithm(rating.algo, math == kDnnFmaMath ? math : rating.mathType)) return convolution;
  }
  for (const int algorithm : plain) {
    if (convolution->TryAlgorithm(algorithm, math)) return convolution;
  }
  return nullptr;
}

bool Convolution::Describe(const ConvolutionProblem& problem) {
  const Cudnn& api = dnn_.api;
  const int rank = static_cast<int>(problem.image.size());
  const int accumulator = type_.dnn == kDnnFloat64 ? kDnnFloat64 : kDnnFloat32;
  const auto describe = [&](TensorHandle tensor, const std::vector<int>& shape) {
    return Accepts(api.cudnnSetTensorNdDescriptor, tensor, type_.dnn, rank, ChannelsSecond(shape).data(),
                   ChannelsSecond(DenseStrides(shape)).data());
  };
  return describe(image_.get(), problem.image) && describe(output_.get(), problem.output) &&
         Accepts(api.cudnnSetFilterNdDescriptor, filter_.get(), type_.dnn, kDnnChannelsLast, rank,
                 ChannelsSecond(problem.filter).data()) &&
         Accepts(api.cudnnSetConvolutionNdDescriptor, conv_.get(), rank - 2, problem.padding.data(),
                 problem.strides.data(), problem.dilations.data(), kDnnCorrelation, accumulator) &&
         Accepts(api.cudnnSetConvolutionGroupCount, conv_.get(), problem.groups) &&
         Accepts(api.cudnnSetConvolutionMathType, conv_.get(), MathOf(problem));
}

// By cuDNN's heuristics, the fastest first. Each algorithm may be listed with tensor cores and without.
std::vector<AlgorithmRating> Convolution::RateAlgorithms() const {
  const Cudnn& api = dnn_.api;
  DnnHandle handle = dnn_.handle.get();
  std::vector<AlgorithmRating> ratings(size_t{2} * kDnnForwardCount);
  int count = 0;
  bool is_rated = false;
  if (computed_ == Computed::kOutput) {
    is_rated = Accepts(api.cudnnGetConvolutionForwardAlgorithm_v7, handle, image_.get(), filter_.get(), conv_.get(),
                       output_.get(), kDnnForwardCount, &count, ratings.data());
  } else if (computed_ == Computed::kImage) {
    is_rated = Accepts(api.cudnnGetConvolutionBackwardDataAlgorithm_v7, handle, filter_.get(), output_.get(),
                       conv_.get(), image_.get(), kDnnDataCount, &count, ratings.data());
  } else {
    is_rated = Accepts(api.cudnnGetConvolutionBackwardFilterAlgorithm_v7, handle, image_.get(), output_.get(),
                       conv_.get(), filter_.get(), kDnnFilterCount, &count, ratings.data());
  }
  ratings.resize(is_rated ? count : 0);
  return ratings;
}

bool Convolution::TryAlgorithm(int algorithm, int math) {
  const Cudnn& api = dnn_.api;
  DnnHandle handle = dnn_.handle.get();
  size_t& workspace = byte_lengths_.back();
  algorithm_ = algorithm;
  if (!Accepts(api.cudnnSetConvolutionMathType, conv_.get(), math)) return false;
  bool is_supported = false;
  if (computed_ == Computed::kOutput) {
    is_supported = Accepts(api.cudnnGetConvolutionForwardWorkspaceSize, handle, image_.get(), filter_.get(),
                           conv_.get(), output_.get(), algorithm, &workspace);
  } else if (computed_ == Computed::kImage) {
    is_supported = Accepts(api.cudnnGetConvolutionBackwardDataWorkspaceSize, handle, filter_.get(), output_.get(),
                           conv_.get(), image_.get(), algorithm, &workspace);
  } else {
    is_supported = Accepts(api.cudnnGetConvolutionBackwardFilterWorkspaceSize, handle, image_.get(), output_.get(),
                           conv_.get(), filter_.get(), algorithm, &workspace);
  }
  // A staged copy of the tensors is a fair price for any problem.
  const size_t tensors = byte_lengths_[0] + byte_lengths_[1] + byte_lengths_[2];
  return is_supported && workspace <= kMaxWorkspaceBytes + tensors;
}

void Convolution::Run(Address image, Address filter, Address output, Address workspace) const {
  const Cudnn& api = dnn_.api;
  DnnHandle handle = dnn_.handle.get();
  void* x = AsPointer(image);
  void* w = AsPointer(filter);
  void* y = AsPointer(output);
  const size_t room = byte_lengths_.back();
  void* scratch = room > 0 ? AsPointer(workspace) : nullptr;
  if (computed_ == Computed::kOutput) {
    api.cudnnConvolutionForward(handle, type_.one(), image_.get(), x, filter_.get(), w, conv_.get(), algorithm_,
                                scratch, room, type_.zero(), output_.get(), y);
  } else if (computed_ == Computed::kImage) {
    api.cudnnConvolutionBackwardData(handle, type_.one(), filter_.get(), w, output_.get(), y, conv_.get(), algorithm_,
                                     scratch, room, type_.zero(), image_.get(), x);
  } else {
    api.cudnnConvolutionBackwardFilter(handle, type_.one(), image_.get(), x, output_.get(), y, conv_.get(), algorithm_,
                                       scratch, room, type_.zero(), filter_.get(), w);
  }
}

}  // namespace haft::cuda
