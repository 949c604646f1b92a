#include "runtime/compiler.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "runtime/owned.h"

namespace haft::cuda {
namespace {

constexpr size_t kMaxThreads = 8;

template <class GetSize, class Get>
std::string Read(ProgramHandle program, const GetSize& get_size, const Get& get) {
  size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  if (size > 0) get(program, bytes.data());
  return bytes;
}

}  // namespace

std::string Compiler::Version() const {
  int major = 0;
  int minor = 0;
  api_.nvrtcVersion(&major, &minor);
  return std::to_string(major) + "." + std::to_string(minor);
}

std::vector<int> Compiler::Architectures() const {
  int count = 0;
  api_.nvrtcGetNumSupportedArchs(&count);
  std::vector<int> architectures(count);
  api_.nvrtcGetSupportedArchs(architectures.data());
  return architectures;
}

std::string Compiler::Compile(const std::string& source, const std::vector<const char*>& options) const {
  ProgramHandle program = nullptr;
  api_.nvrtcCreateProgram(&program, source.c_str(), "haft.cu", 0, nullptr, nullptr);
  const Owned<ProgramHandle> owner(program, [this](ProgramHandle made) { api_.nvrtcDestroyProgram.OrWarn(&made); });
  const int status = api_.nvrtcCompileProgram.Try(program, static_cast<int>(options.size()), options.data());
  if (status != 0) {
    std::string reason = api_.Describe(status);
    reason += "\n" + Read(program, api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog);
    throw CallFailed("nvrtcCompileProgram", reason.c_str(), Nvrtc::IsOutOfMemory(status));
  }
  const std::string cubin = Read(program, api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
  return cubin.empty() ? Read(program, api_.nvrtcGetPTXSize, api_.nvrtcGetPTX) : cubin;
}

std::vector<std::string> Compiler::CompileAll(const std::vector<std::string>& sources,
                                              const std::vector<std::string>& options) const {
  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());
  std::vector<std::string> images(sources.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < sources.size(); index = next++) {
      images[index] = Compile(sources[index], arguments);
    }
  };
  const size_t threads = std::min({sources.size(), size_t{std::thread::hardware_concurrency()}, kMaxThreads});
  // Their destructors wait, so nothing outlives what it refers to.
  std::vector<std::future<void>> helpers;
  for (size_t helper = 1; helper < threads; helper++) helpers.push_back(std::async(std::launch::async, work));
  work();
  for (auto& helper : helpers) helper.get();
  return images;
}

}  // namespace haft::cuda
