// Loads a device plug-in, and calls its callbacks for JavaScript, which knows its tensors by number.

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <unordered_map>

#include "addon/addon.h"
#include "haft/device_plugin.h"

namespace haft {
namespace {

constexpr size_t kTextCapacity = 4096;
constexpr size_t kRequiredSize = TF_OFFSET_OF_END(HaftDevice, execute);

[[noreturn]] void Throw(Napi::Env env, TF_Code code, const std::string& message) {
  const Napi::Error error = Napi::Error::New(env, message);
  error.Set("statusCode", Napi::Number::New(env, code));
  throw Napi::Error(error);
}

// Room for text from a plug-in, which ends in a zero whatever the plug-in does.
struct Text {
  char characters[kTextCapacity + 1] = {};
};

struct Status : HaftStatus {
  Status() : HaftStatus{HAFT_STATUS_STRUCT_SIZE, TF_OK, nullptr, kTextCapacity} { message = text.characters; }

  void Check(Napi::Env env) const {
    if (code != TF_OK) Throw(env, code, text.characters);
  }

  Text text;
};

template <typename Convert>
auto ToVector(const Napi::Value& value, Convert convert) {
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(convert(value))> elements;
  elements.reserve(array.Length());
  for (uint32_t i = 0; i < array.Length(); i++) elements.push_back(convert(array.Get(i)));
  return elements;
}

int64_t ToInteger(const Napi::Value& value) {
  bool is_exact = false;
  return value.IsBigInt() ? value.As<Napi::BigInt>().Int64Value(&is_exact) : value.As<Napi::Number>().Int64Value();
}

// Makes the structs for one callback, and owns all that they point to.
class Arguments {
 public:
  const char* String(const Napi::Value& value) { return strings_.emplace_back(value.As<Napi::String>()).c_str(); }

  const HaftTensorType* Type(const Napi::Value& value) {
    const auto type = value.As<Napi::Object>();
    const auto& dims = integers_.emplace_back(ToVector(type.Get("shape"), ToInteger));
    const auto dtype = static_cast<TF_DataType>(ToInteger(type.Get("dataType")));
    return &types_.emplace_back(
        HaftTensorType{HAFT_TENSOR_TYPE_STRUCT_SIZE, dtype, static_cast<int>(dims.size()), dims.data()});
  }

  const HaftAttr* Attr(const Napi::Value& value) {
    const auto given = value.As<Napi::Object>();
    const Napi::Value values = given.Get("values");
    HaftAttr& attr = attrs_.emplace_back();
    attr.struct_size = HAFT_ATTR_STRUCT_SIZE;
    attr.name = String(given.Get("name"));
    attr.kind = static_cast<TF_AttrType>(ToInteger(given.Get("kind")));
    attr.is_list = given.Get("isList").As<Napi::Boolean>().Value();
    attr.count = values.As<Napi::Array>().Length();
    if (attr.kind == TF_ATTR_STRING) {
      const auto to_string = [this](const Napi::Value& each) { return String(each); };
      attr.strings = string_lists_.emplace_back(ToVector(values, to_string)).data();
    } else if (attr.kind == TF_ATTR_FLOAT) {
      const auto to_float = [](const Napi::Value& each) { return each.As<Napi::Number>().FloatValue(); };
      attr.floats = floats_.emplace_back(ToVector(values, to_float)).data();
    } else {
      attr.ints = integers_.emplace_back(ToVector(values, ToInteger)).data();
    }
    return &attr;
  }

 private:
  // A deque never moves its elements.
  std::deque<std::string> strings_;
  std::deque<std::vector<const char*>> string_lists_;
  std::deque<std::vector<int64_t>> integers_;
  std::deque<std::vector<float>> floats_;
  std::deque<HaftTensorType> types_;
  std::deque<HaftAttr> attrs_;
};

// Members that end past the plug-in's `struct_size` stay null, and those that Haft does not know are never read.
HaftDevice CopyKnownMembers(const HaftDevice& given) {
  constexpr size_t kEnds[] = {HAFT_DEVICE_STRUCT_SIZE, TF_OFFSET_OF_END(HaftDevice, supports),
                              TF_OFFSET_OF_END(HaftDevice, destroy), kRequiredSize};
  HaftDevice device = {};
  const auto* end =
      std::find_if(std::begin(kEnds), std::end(kEnds), [&](size_t each) { return each <= given.struct_size; });
  if (end != std::end(kEnds)) std::memcpy(&device, &given, *end);
  return device;
}

void CheckVersion(Napi::Env env, void* library) {
  const auto version = reinterpret_cast<decltype(&HaftDevicePluginVersion)>(dlsym(library, "HaftDevicePluginVersion"));
  const int found = version == nullptr ? 1 : version();
  if (found == HAFT_DEVICE_PLUGIN_VERSION) return;
  Throw(env, TF_FAILED_PRECONDITION,
        "it has interface version " + std::to_string(found) + ", but this Haft has version " +
            std::to_string(HAFT_DEVICE_PLUGIN_VERSION) + ". Build it with this Haft's headers.");
}

// The library is never unloaded: a plug-in may have started threads, or registered handlers.
HaftDevice Initialize(Napi::Env env, const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) Throw(env, TF_INVALID_ARGUMENT, dlerror());
  CheckVersion(env, library);
  const auto initialize = reinterpret_cast<decltype(&HaftInitDevicePlugin)>(dlsym(library, "HaftInitDevicePlugin"));
  if (initialize == nullptr) Throw(env, TF_NOT_FOUND, "it does not export the function HaftInitDevicePlugin.");
  Status status;
  const HaftDevice* given = initialize(&status);
  status.Check(env);
  if (given == nullptr) Throw(env, TF_FAILED_PRECONDITION, "HaftInitDevicePlugin gave neither a device nor an error.");
  if (given->struct_size < kRequiredSize) {
    Throw(env, TF_FAILED_PRECONDITION,
          "struct_size is " + std::to_string(given->struct_size) + ". Set it to HAFT_DEVICE_STRUCT_SIZE.");
  }
  return CopyKnownMembers(*given);
}

class Plugin {
 public:
  explicit Plugin(const HaftDevice& device) : device_(device) {}
  Plugin(const Plugin&) = delete;

  // What JavaScript never released goes when the plug-in is collected.
  ~Plugin() {
    for (const auto& [id, tensor] : tensors_) device_.release_tensor(device_.state, tensor);
    tensors_.clear();
    Close();
  }

  void CheckMembers(Napi::Env env) const {
    const std::pair<const char*, bool> members[] = {{"type", device_.type != nullptr},
                                                    {"copy_to_device", device_.copy_to_device != nullptr},
                                                    {"copy_from_device", device_.copy_from_device != nullptr},
                                                    {"release_tensor", device_.release_tensor != nullptr},
                                                    {"execute", device_.execute != nullptr}};
    for (const auto& [name, is_set] : members) {
      if (!is_set) Throw(env, TF_FAILED_PRECONDITION, "the required member " + std::string(name) + " is null.");
    }
  }

  Napi::Value CopyIn(const Napi::CallbackInfo& info) {
    CheckOpen(info.Env());
    const auto bytes = info[1].As<Napi::Uint8Array>();
    Status status;
    void* tensor =
        device_.copy_to_device(device_.state, Arguments().Type(info[0]), bytes.Data(), bytes.ByteLength(), &status);
    status.Check(info.Env());
    if (tensor == nullptr) Throw(info.Env(), TF_INTERNAL, "copy_to_device gave neither a tensor nor an error.");
    return Keep(info.Env(), tensor);
  }

  Napi::Value CopyOut(const Napi::CallbackInfo& info) {
    auto bytes = info[1].As<Napi::Uint8Array>();
    Status status;
    device_.copy_from_device(device_.state, Find(info[0]), bytes.Data(), bytes.ByteLength(), &status);
    status.Check(info.Env());
    return {};
  }

  Napi::Value Release(const Napi::CallbackInfo& info) {
    device_.release_tensor(device_.state, Find(info[0]));
    tensors_.erase(ToInteger(info[0]));
    if (is_closed_) Close();
    return {};
  }

  Napi::Value Execute(const Napi::CallbackInfo& info) {
    const Napi::Env env = info.Env();
    CheckOpen(env);
    Arguments arguments;
    const auto to_type = [&](const Napi::Value& each) { return arguments.Type(each); };
    const auto attrs = ToVector(info[1], [&](const Napi::Value& each) { return arguments.Attr(each); });
    const auto inputs = ToVector(info[2], [&](const Napi::Value& each) { return Find(each); });
    const auto input_types = ToVector(info[3], to_type);
    const auto output_types = ToVector(info[4], to_type);
    if (input_types.size() != inputs.size()) Throw(env, TF_INTERNAL, "each input needs a type.");
    const HaftOp op = {
        HAFT_OP_STRUCT_SIZE, arguments.String(info[0]), attrs.size(),        attrs.data(),       inputs.size(),
        inputs.data(),       input_types.data(),        output_types.size(), output_types.data()};
    std::vector<void*> outputs(output_types.size());
    Status status;
    device_.execute(device_.state, &op, outputs.data(), &status);

    if (status.code != TF_OK || std::count(outputs.begin(), outputs.end(), nullptr) > 0) {
      for (void* output : outputs) {
        if (output != nullptr) device_.release_tensor(device_.state, output);
      }
      if (status.code == TF_UNIMPLEMENTED) return {};
      status.Check(env);
      Throw(env, TF_INTERNAL, "execute left an output null, and gave no error.");
    }
    Napi::Array ids = Napi::Array::New(env, outputs.size());
    for (uint32_t i = 0; i < outputs.size(); i++) ids[i] = Keep(env, outputs[i]);
    return ids;
  }

  Napi::Value Supports(const Napi::CallbackInfo& info) {
    CheckOpen(info.Env());
    const bool supports =
        device_.supports == nullptr || device_.supports(device_.state, Arguments().String(info[0])) != 0;
    return Napi::Boolean::New(info.Env(), supports);
  }

  Napi::Value Summarize(const Napi::CallbackInfo& info) {
    Text text;
    device_.summarize(device_.state, Find(info[0]), text.characters, kTextCapacity);
    return Napi::String::New(info.Env(), text.characters);
  }

  Napi::Value Destroy(const Napi::CallbackInfo& /*info*/) {
    Close();
    return {};
  }

 private:
  // `destroy` waits for the last tensor.
  void Close() {
    is_closed_ = true;
    if (tensors_.empty() && device_.destroy != nullptr) std::exchange(device_.destroy, nullptr)(device_.state);
  }

  void CheckOpen(Napi::Env env) const {
    if (is_closed_) Throw(env, TF_FAILED_PRECONDITION, "the device has been deleted.");
  }

  Napi::Value Keep(Napi::Env env, void* tensor) {
    tensors_[++last_id_] = tensor;
    return Napi::Number::New(env, static_cast<double>(last_id_));
  }

  void* Find(const Napi::Value& id) const {
    const auto found = tensors_.find(ToInteger(id));
    if (found == tensors_.end()) Throw(id.Env(), TF_FAILED_PRECONDITION, "the tensor has been released.");
    return found->second;
  }

  HaftDevice device_;
  std::unordered_map<int64_t, void*> tensors_;
  int64_t last_id_ = 0;
  bool is_closed_ = false;
};

}  // namespace

Napi::Value OpenPlugin(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  const HaftDevice device = Initialize(env, info[0].As<Napi::String>());
  const auto plugin = std::make_shared<Plugin>(device);
  plugin->CheckMembers(env);

  Napi::Object result = Napi::Object::New(env);
  const auto expose = [&](const char* name, Napi::Value (Plugin::*method)(const Napi::CallbackInfo&)) {
    result[name] = Napi::Function::New(env, [=](const Napi::CallbackInfo& call) { return (*plugin.*method)(call); });
  };
  result["type"] = device.type;
  expose("copyIn", &Plugin::CopyIn);
  expose("copyOut", &Plugin::CopyOut);
  expose("release", &Plugin::Release);
  expose("execute", &Plugin::Execute);
  expose("supports", &Plugin::Supports);
  expose("destroy", &Plugin::Destroy);
  if (device.summarize != nullptr) expose("summarize", &Plugin::Summarize);
  return result;
}

}  // namespace haft
