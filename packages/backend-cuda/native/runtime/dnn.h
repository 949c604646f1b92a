// Channels-last convolution and its two transposes, by cuDNN.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "api/cudnn.h"
#include "runtime/float_type.h"
#include "runtime/owned.h"

namespace haft::cuda {

// Which tensor is computed from the other two.
enum class Computed : uint8_t { kOutput, kImage, kFilter };

// As `ConvolutionProblem` in src/plan/types.ts.
struct ConvolutionProblem {
  Computed computed;
  FloatType type;
  bool allows_tf32;
  int groups;
  std::vector<int> image;
  std::vector<int> filter;
  std::vector<int> output;
  std::vector<int> strides;
  std::vector<int> dilations;
  std::vector<int> padding;
};

struct Dnn {
  Dnn(const std::string& path, StreamHandle stream);

  const Cudnn api;
  Owned<DnnHandle> handle;
};

class Convolution {
 public:
  // Gives null if cuDNN refuses the problem.
  static std::unique_ptr<const Convolution> Prepare(const Dnn& dnn, const ConvolutionProblem& problem);

  Convolution(const Dnn& dnn, const ConvolutionProblem& problem);

  void Run(Address image, Address filter, Address output, Address workspace) const;

  // Of the image, the filter, the output and the workspace.
  const std::array<size_t, 4>& byte_lengths() const { return byte_lengths_; }

 private:
  bool Describe(const ConvolutionProblem& problem);
  std::vector<AlgorithmRating> RateAlgorithms() const;
  bool TryAlgorithm(int algorithm, int math);

  const Dnn& dnn_;
  Computed computed_;
  FloatType type_;
  Owned<TensorHandle> image_;
  Owned<FilterHandle> filter_;
  Owned<TensorHandle> output_;
  Owned<ConvHandle> conv_;
  int algorithm_ = 0;
  std::array<size_t, 4> byte_lengths_{};
};

}  // namespace haft::cuda
