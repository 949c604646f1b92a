// Inside the library a failure is an exception. `Guard` turns it into a status at the edge, so none reaches a caller.

#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tensorflow/c/tf_status.h"

struct TSL_Status {
  TF_Code code = TF_OK;
  std::string message;
  std::vector<std::pair<std::string, std::string>> payloads;
};

namespace haft {

struct Error {
  TF_Status status;
};

[[noreturn]] void Fail(TF_Code code, std::string message);
[[noreturn]] void FailInvalid(std::string message);
[[noreturn]] void FailNull(const char* what);

// Throws the status if it is a failure.
void Check(const TF_Status& status);

// Throws unless `index` is in [0, size). `what` names the things counted.
void CheckIndex(long long index, size_t size, const char* what);

template <typename T>
T* NotNull(T* pointer, const char* what) {
  if (pointer == nullptr) FailNull(what);
  return pointer;
}

// Both take a null status. The first may be called only while an exception is being handled.
void ReportFailure(TF_Status* status) noexcept;
void ReportSuccess(TF_Status* status) noexcept;

template <typename Body>
void Guard(TF_Status* status, Body body) noexcept {
  try {
    body();
    ReportSuccess(status);
  } catch (...) {
    ReportFailure(status);
  }
}

// Gives what `body` returns, or `fallback` if it fails.
template <typename Fallback, typename Body>
auto Guard(TF_Status* status, Fallback fallback, Body body) noexcept {
  decltype(body()) result = fallback;
  Guard(status, [&] { result = body(); });
  return result;
}

}  // namespace haft
