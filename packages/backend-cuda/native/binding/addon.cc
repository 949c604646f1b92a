// The Node-API face of the CUDA device. src/runtime/addon.ts gives each function's contract.

#include <memory>

#include "binding/values.h"
#include "runtime/compiler.h"
#include "runtime/gpu.h"

namespace haft::cuda {
namespace {

using Info = const Napi::CallbackInfo&;

Napi::Value ToBuffers(Napi::Env env, const std::vector<std::string>& images) {
  return ToArray(env, images,
                 [env](const std::string& image) { return Napi::Buffer<char>::Copy(env, image.data(), image.size()); });
}

class CompilerWrap : public Napi::ObjectWrap<CompilerWrap> {
 public:
  static Napi::Function Define(Napi::Env env) {
    return DefineClass(env, "Compiler",
                       {InstanceMethod<&CompilerWrap::Compile>("compile"),
                        InstanceMethod<&CompilerWrap::CompileInBackground>("compileInBackground")});
  }

  explicit CompilerWrap(Info info) : ObjectWrap(info) {
    Guarded(info.Env(), [&] {
      compiler_ = std::make_shared<Compiler>(StringOf(info[0]));
      auto self = info.This().As<Napi::Object>();
      self.Set("version", compiler_->Version());
      self.Set("architectures", ToArray(info.Env(), compiler_->Architectures(), [](int each) { return each; }));
    });
  }

 private:
  Napi::Value Compile(Info info) {
    return Guarded(info.Env(), [&] {
      return ToBuffers(info.Env(), compiler_->CompileAll(ListOf(info[0], StringOf), ListOf(info[1], StringOf)));
    });
  }

  Napi::Value CompileInBackground(Info info) {
    return Guarded(info.Env(), [&] {
      const auto images = std::make_shared<std::vector<std::string>>();
      const auto work = [images, compiler = compiler_, sources = ListOf(info[0], StringOf),
                         options = ListOf(info[1], StringOf)] { *images = compiler->CompileAll(sources, options); };
      return Background::Start(info.Env(), work, [images](Napi::Env env) { return ToBuffers(env, *images); });
    });
  }

  std::shared_ptr<const Compiler> compiler_;
};

// JavaScript's own WeakRef keeps its target alive until the event loop turns, which in a training loop is never.
class WeakWrap : public Napi::ObjectWrap<WeakWrap> {
 public:
  static Napi::Function Define(Napi::Env env) {
    return DefineClass(env, "WeakSlots",
                       {InstanceMethod<&WeakWrap::Set>("set"), InstanceMethod<&WeakWrap::Collected>("collected")});
  }

  using ObjectWrap::ObjectWrap;

 private:
  void Set(Info info) {
    Guarded(info.Env(), [&] {
      const auto slot = IntegerOf<size_t>(info[0]);
      Require(slot <= slots_.size(), "slots to be used in order");
      if (slot == slots_.size()) slots_.emplace_back();
      slots_[slot] = info[1].IsUndefined() ? Napi::ObjectReference() : Napi::Weak(ObjectOf(info[1]));
    });
  }

  Napi::Value Collected(Info info) {
    std::vector<uint32_t> collected;
    for (uint32_t slot = 0; slot < slots_.size(); slot++) {
      const Napi::HandleScope scope(info.Env());
      if (!slots_[slot].IsEmpty() && slots_[slot].Value().IsEmpty()) collected.push_back(slot);
    }
    return ToArray(info.Env(), collected, [](uint32_t slot) { return slot; });
  }

  std::vector<Napi::ObjectReference> slots_;
};

void Preload(Info info) {
  Guarded(info.Env(), [&] { const Library library(StringOf(info[0])); });
}

Napi::Value Describe(Info info) {
  const Napi::Env env = info.Env();
  const DriverDescription driver = Guarded(env, [&] { return DescribeDriver(StringOf(info[0])); });
  auto description = Napi::Object::New(env);
  description.Set("version", driver.version);
  description.Set("gpus", ToArray(env, driver.gpus, [env](const GpuDescription& gpu) {
                    auto object = Napi::Object::New(env);
                    object.Set("name", gpu.name);
                    object.Set("architecture", gpu.architecture);
                    object.Set("memoryBytes", static_cast<double>(gpu.memory_bytes));
                    return object;
                  }));
  return description;
}

// It equals INTERFACE_VERSION in src/runtime/addon.ts.
constexpr int kInterfaceVersion = 1;

Napi::Object Initialize(Napi::Env env, Napi::Object exports) {
  exports.Set("interfaceVersion", kInterfaceVersion);
  exports.Set("preload", Napi::Function::New<Preload>(env, "preload"));
  exports.Set("describeDriver", Napi::Function::New<Describe>(env, "describeDriver"));
  exports.Set("Compiler", CompilerWrap::Define(env));
  exports.Set("Stream", DefineStream(env));
  exports.Set("WeakSlots", WeakWrap::Define(env));
  return exports;
}

}  // namespace

NODE_API_MODULE(haft_cuda, Initialize)

}  // namespace haft::cuda
