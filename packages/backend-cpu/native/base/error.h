// Failures of the native executor. The binding turns them into JavaScript errors.

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace haft {

// A failure with TensorFlow's name for its kind.
class Error : public std::runtime_error {
 public:
  Error(const char* code, const std::string& message) : std::runtime_error(message), code_(code) {}

  const char* code() const { return code_; }

 private:
  const char* code_;
};

class OutOfMemory : public Error {
 public:
  explicit OutOfMemory(const std::string& message) : Error("RESOURCE_EXHAUSTED", message) {}
};

class Cancelled : public Error {
 public:
  Cancelled() : Error("CANCELLED", "the run was cancelled.") {}
};

// A `check` primitive found a failure. The caller holds its code and message, under the number `check`.
struct CheckFailure {
  int64_t check;
  int64_t witness;
};

[[noreturn]] void Refuse(const char* expectation);

// Guards the executor against its caller. `expectation` completes the sentence "The CPU device expects …".
inline void Require(bool holds, const char* expectation) {
  if (!holds) Refuse(expectation);
}

}  // namespace haft
