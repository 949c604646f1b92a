// NVIDIA's libraries are opened at run time, so the addon builds and loads without them.
//
// Each has a header here with two lists. FUNCTIONS gives a name as NVIDIA documents it, the symbol that NVIDIA's header
// turns that name into, and the function's type. CONSTANTS gives a name here, NVIDIA's name, and the value.
// test/abi/check.cc compares both lists with the real headers.

#pragma once

#include <dlfcn.h>

#include <cstdio>
#include <string>

#include "api/error.h"

namespace haft::cuda {

// A shared library. It is never closed, as NVIDIA's run threads and exit handlers of their own.
class Library {
 public:
  explicit Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Error("UNAVAILABLE", dlerror());
  }

  template <class Signature>
  Signature* Find(const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    if (address == nullptr) throw Error("UNAVAILABLE", std::string("it has no ") + symbol);
    return reinterpret_cast<Signature*>(address);
  }

 private:
  void* handle_;
};

// A function of a library whose type `Api` knows its statuses. Calling it throws unless it succeeds.
template <class Api, class Signature>
class Function;

template <class Api, class... Parameters>
class Function<Api, int(Parameters...)> {
 public:
  Function(const Api* api, const char* symbol)
      : api_(api), symbol_(symbol), address_(api->template Find<int(Parameters...)>(symbol)) {}

  void operator()(Parameters... arguments) const { Check(address_(arguments...)); }

  // For a caller that expects some failure, and passes the others to `Check`.
  [[nodiscard]] int Try(Parameters... arguments) const { return address_(arguments...); }

  void Check(int status) const {
    if (status != 0) throw CallFailed(symbol_, api_->Describe(status), Api::IsOutOfMemory(status));
  }

  // For destructors, which can only report a failure.
  void OrWarn(Parameters... arguments) const noexcept {
    const int status = address_(arguments...);
    if (status != 0) std::fprintf(stderr, "haft: %s failed: %s.\n", symbol_, api_->Describe(status));
  }

 private:
  const Api* api_;
  const char* symbol_;
  int (*address_)(Parameters...);
};

// The base of a class that has a member for each function of a library.
template <class Derived>
class Bound : public Library {
 public:
  using Library::Library;
  Bound(const Bound&) = delete;
  Bound& operator=(const Bound&) = delete;

 protected:
  using Api = Derived;
};

#define HAFT_DECLARE_FUNCTION(name, symbol, ...) const Function<Api, int(__VA_ARGS__)> name{this, #symbol};
#define HAFT_DECLARE_CONSTANT(name, nvidia_name, value) inline constexpr int name = (value);

}  // namespace haft::cuda
