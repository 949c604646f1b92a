// The class `NativeStream` of src/runtime/addon.ts, which gives each method's contract.

#include <memory>

#include "binding/values.h"
#include "runtime/stream.h"

namespace haft::cuda {
namespace {

using Info = const Napi::CallbackInfo&;

FloatType FloatTypeOf(const Napi::Value& value) {
  const auto index = IntegerOf<size_t>(value);
  Require(index < kFloatTypes.size(), "a float type");
  return kFloatTypes[index];
}

Pointer PointerOf(const Napi::Value& value) {
  const auto numbers = ListOf(value, IntegerOf<size_t>);
  Require(numbers.size() == 3, "a pointer as a base, an offset and a length");
  return {numbers[0], numbers[1], numbers[2]};
}

Product ProductOf(const Napi::Object& command) {
  const auto flag = [&](const char* name) { return command.Get(name).ToBoolean().Value(); };
  const auto sizes = ListOf(command.Get("sizes"), IntegerOf<int>);
  Require(sizes.size() == 4, "a product's four sizes");
  const FloatType type = FloatTypeOf(command.Get("type"));
  return {type, flag("tf32"), flag("transposeA"), flag("transposeB"), sizes[0], sizes[1], sizes[2], sizes[3]};
}

ConvolutionProblem ProblemOf(const Napi::Object& problem) {
  const auto list = [&](const char* name) { return ListOf(problem.Get(name), IntegerOf<int>); };
  const std::string primitive = StringOf(problem.Get("primitive"));
  Computed computed = Computed::kOutput;
  if (primitive == "convInputGrad") computed = Computed::kImage;
  if (primitive == "convFilterGrad") computed = Computed::kFilter;
  return {computed,
          FloatTypeOf(problem.Get("type")),
          problem.Get("tf32").ToBoolean().Value(),
          IntegerOf<int>(problem.Get("groups")),
          list("image"),
          list("filter"),
          list("output"),
          list("strides"),
          list("dilations"),
          list("padding")};
}

Command CommandOf(Stream& stream, const Napi::Object& command) {
  const std::string kind = StringOf(command.Get("kind"));
  auto pointers = ListOf(command.Get("pointers"), PointerOf);
  if (kind == "copy") return stream.CopyCommand(std::move(pointers));
  if (kind == "product") return stream.ProductCommand(std::move(pointers), ProductOf(command));
  const auto id = IntegerOf<size_t>(command.Get("id"));
  if (kind == "convolution") return stream.ConvolutionCommand(std::move(pointers), id);
  Require(kind == "launch", "a known kind of command");
  return stream.LaunchCommand(std::move(pointers), id, IntegerOf<int>(command.Get("blocks")),
                              IntegerOf<int>(command.Get("blockSize")),
                              ListOf(command.Get("sizes"), IntegerOf<int64_t>));
}

template <class Integer>
Napi::Value Number(Info info, Integer value) {
  return Napi::Number::New(info.Env(), static_cast<double>(value));
}

Napi::Value Synchronize(Stream& stream, Info /*info*/) {
  stream.Synchronize();
  return {};
}

Napi::Value AddMark(Stream& stream, Info info) {
  return Number(info, stream.AddMark());
}

Napi::Value LastMarkReached(Stream& stream, Info info) {
  return Number(info, stream.LastMarkReached());
}

Napi::Value WaitForMark(Stream& stream, Info info) {
  if (const auto mark = stream.FindMark(IntegerOf<int64_t>(info[0]))) mark->Wait();
  return {};
}

Napi::Value WhenMarkReached(Stream& stream, Info info) {
  const auto wait = [mark = stream.FindMark(IntegerOf<int64_t>(info[0]))] {
    if (mark) mark->Wait();
  };
  return Background::Start(info.Env(), wait, [](Napi::Env env) { return env.Undefined(); });
}

Napi::Value Allocate(Stream& stream, Info info) {
  return Number(info, stream.Allocate(IntegerOf<size_t>(info[0])));
}

Napi::Value Free(Stream& stream, Info info) {
  stream.Free(ListOf(info[0], IntegerOf<Address>));
  return {};
}

Napi::Value Upload(Stream& stream, Info info) {
  const auto bytes = ElementsOf<uint8_t>(info[1], napi_uint8_array);
  stream.Upload(IntegerOf<Address>(info[0]), bytes.data, bytes.count);
  return {};
}

Napi::Value Download(Stream& stream, Info info) {
  const auto bytes = ElementsOf<uint8_t>(info[1], napi_uint8_array);
  stream.Download(bytes.data, IntegerOf<Address>(info[0]), bytes.count, info[2].ToBoolean());
  return {};
}

Napi::Value OpenBlas(Stream& stream, Info info) {
  stream.OpenBlas(StringOf(info[0]));
  return {};
}

Napi::Value OpenDnn(Stream& stream, Info info) {
  stream.OpenDnn(StringOf(info[0]));
  return {};
}

Napi::Value LoadKernel(Stream& stream, Info info) {
  const auto image = ElementsOf<char>(info[0], napi_uint8_array);
  return Number(info, stream.LoadKernel({image.data, image.count}, StringOf(info[1])));
}

Napi::Value PrepareConvolution(Stream& stream, Info info) {
  const auto id = stream.PrepareConvolution(ProblemOf(ObjectOf(info[0])));
  if (!id) return {};
  auto prepared = Napi::Object::New(info.Env());
  prepared.Set("id", Number(info, *id));
  prepared.Set("workspaceBytes", Number(info, stream.convolution(*id).byte_lengths().back()));
  return prepared;
}

Napi::Value AddSequence(Stream& stream, Info info) {
  auto commands = ListOf(info[1], [&](const Napi::Value& command) { return CommandOf(stream, ObjectOf(command)); });
  return Number(info, stream.AddSequence(ListOf(info[0], IntegerOf<size_t>), std::move(commands)));
}

Napi::Value RemoveSequence(Stream& stream, Info info) {
  stream.RemoveSequence(IntegerOf<int64_t>(info[0]));
  return {};
}

Napi::Value Run(Stream& stream, Info info) {
  const auto numbers = ElementsOf<double>(info[1], napi_float64_array);
  std::vector<Address> bases(numbers.count);
  for (size_t index = 0; index < bases.size(); index++) bases[index] = ToInteger<Address>(numbers.data[index]);
  stream.sequence(IntegerOf<int64_t>(info[0])).Run(bases);
  return {};
}

class StreamWrap : public Napi::ObjectWrap<StreamWrap> {
 public:
  explicit StreamWrap(Info info)
      : ObjectWrap(info), stream_(Guarded(info.Env(), [&] {
          return std::make_unique<Stream>(StringOf(info[0]), IntegerOf<int>(info[1]));
        })) {}

  template <Napi::Value (*method)(Stream&, Info)>
  static PropertyDescriptor Method(const char* name) {
    return InstanceMethod<&StreamWrap::Call<method>>(name);
  }

 private:
  template <Napi::Value (*method)(Stream&, Info)>
  Napi::Value Call(Info info) {
    return Guarded(info.Env(), [&] {
      stream_->MakeCurrent();
      return method(*stream_, info);
    });
  }

  std::unique_ptr<Stream> stream_;
};

}  // namespace

Napi::Function DefineStream(Napi::Env env) {
  return StreamWrap::DefineClass(env, "Stream",
                                 {
                                     StreamWrap::Method<Synchronize>("synchronize"),
                                     StreamWrap::Method<AddMark>("addMark"),
                                     StreamWrap::Method<LastMarkReached>("lastMarkReached"),
                                     StreamWrap::Method<WaitForMark>("waitForMark"),
                                     StreamWrap::Method<WhenMarkReached>("whenMarkReached"),
                                     StreamWrap::Method<Allocate>("allocate"),
                                     StreamWrap::Method<Free>("free"),
                                     StreamWrap::Method<Upload>("upload"),
                                     StreamWrap::Method<Download>("download"),
                                     StreamWrap::Method<OpenBlas>("openBlas"),
                                     StreamWrap::Method<OpenDnn>("openDnn"),
                                     StreamWrap::Method<LoadKernel>("loadKernel"),
                                     StreamWrap::Method<PrepareConvolution>("prepareConvolution"),
                                     StreamWrap::Method<AddSequence>("addSequence"),
                                     StreamWrap::Method<RemoveSequence>("removeSequence"),
                                     StreamWrap::Method<Run>("run"),
                                 });
}

}  // namespace haft::cuda
