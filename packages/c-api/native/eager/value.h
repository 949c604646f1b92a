#pragma once

#include <mutex>
#include <optional>

#include "base/tensor.h"

namespace haft {

// A tensor that has a copy in the program's memory, in the host, or in both. Each is made when it is first needed.
//
// In TensorFlow there is only one copy, and programs rely on that: they refill a tensor and run its handle again. So
// for as long as the program can reach the local copy, each use checks whether it has changed.
class Value {
 public:
  explicit Value(const TF_Tensor& tensor);
  // An output of an op.
  explicit Value(Reader& reply);

  TF_DataType type() const { return type_; }

  // These three wait for a queued op, and throw its error.
  const Dims& dims();
  TF_Tensor Share();
  // The address stays valid for as long as the value.
  void* Expose();

  // Throws the error of a queued op that has already failed.
  void CheckStatus();

  // The id of the host's copy, which is brought up to date.
  int64_t Upload();

 private:
  const TF_Tensor& Download();
  void NoteSize();

  const TF_DataType type_;
  std::mutex mutex_;
  Dims dims_;
  // Whether it comes from a queued op that is not known to have succeeded.
  bool is_pending_ = false;
  Remote remote_;
  std::optional<TF_Tensor> local_;
  // That of the local copy when both were last the same.
  size_t fingerprint_ = 0;
  bool may_have_changed_ = false;
  bool is_exposed_ = false;
};

}  // namespace haft
