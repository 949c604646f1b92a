#pragma once

#include <stdexcept>
#include <string>

namespace haft::cuda {

// A failure with TensorFlow's name for its kind. The binding turns it into a JavaScript error.
class Error : public std::runtime_error {
 public:
  Error(const char* code, const std::string& message) : std::runtime_error(message), code_(code) {}

  const char* code() const { return code_; }

 private:
  const char* code_;
};

// Guards the addon against its caller.
inline void Require(bool holds, const char* expectation) {
  if (!holds) throw Error("INVALID_ARGUMENT", std::string("The CUDA device expects ") + expectation + ".");
}

// The failure of a call to one of NVIDIA's libraries.
inline Error CallFailed(const char* call, const char* reason, bool is_out_of_memory) {
  return {is_out_of_memory ? "RESOURCE_EXHAUSTED" : "INTERNAL",
          std::string(call) + " failed: " + (reason != nullptr ? reason : "unknown error") + "."};
}

}  // namespace haft::cuda
