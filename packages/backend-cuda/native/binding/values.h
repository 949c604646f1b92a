// Checked conversions from JavaScript, and failures on their way back to it.

#pragma once

#include <napi.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "api/error.h"

namespace haft::cuda {

template <class Integer>
Integer ToInteger(double number) {
  constexpr double kMaxExact = 9007199254740992.0;
  const double lowest = std::fmax(-kMaxExact, static_cast<double>(std::numeric_limits<Integer>::min()));
  const double highest = std::fmin(kMaxExact, static_cast<double>(std::numeric_limits<Integer>::max()));
  Require(number >= lowest && number <= highest && number == std::trunc(number), "a whole number in range");
  return static_cast<Integer>(number);
}

template <class Integer>
Integer IntegerOf(const Napi::Value& value) {
  Require(value.IsNumber(), "a number");
  return ToInteger<Integer>(value.As<Napi::Number>().DoubleValue());
}

inline std::string StringOf(const Napi::Value& value) {
  Require(value.IsString(), "a string");
  return value.As<Napi::String>().Utf8Value();
}

inline Napi::Object ObjectOf(const Napi::Value& value) {
  Require(value.IsObject(), "an object");
  return value.As<Napi::Object>();
}

template <class Convert>
auto ListOf(const Napi::Value& value, Convert convert) {
  Require(value.IsArray(), "an array");
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(convert(value))> items;
  for (uint32_t index = 0; index < array.Length(); index++) items.push_back(convert(array.Get(index)));
  return items;
}

template <class Item, class Convert>
Napi::Array ToArray(Napi::Env env, const std::vector<Item>& items, Convert convert) {
  auto array = Napi::Array::New(env, items.size());
  for (uint32_t index = 0; index < items.size(); index++) array.Set(index, convert(items[index]));
  return array;
}

template <class T>
struct Elements {
  T* data;
  size_t count;
};

// Valid until JavaScript next runs.
template <class T>
Elements<T> ElementsOf(const Napi::Value& array, napi_typedarray_type expected) {
  napi_typedarray_type type = napi_int8_array;
  size_t count = 0;
  void* data = nullptr;
  const napi_status status = napi_get_typedarray_info(array.Env(), array, &type, &count, &data, nullptr, nullptr);
  Require(status == napi_ok && type == expected, "a typed array of the right kind");
  return {static_cast<T*>(data), count};
}

// Runs `work`, and throws what it throws as a JavaScript error with a `code`.
template <class Work>
auto Guarded(Napi::Env env, const Work& work) {
  const auto coded = [env](const char* code, const char* message) {
    auto error = Napi::Error::New(env, message);
    error.Set("code", code);
    return error;
  };
  try {
    return work();
  } catch (const Error& error) {
    throw coded(error.code(), error.what());
  } catch (const Napi::Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw coded("RESOURCE_EXHAUSTED", "the host is out of memory.");
  } catch (const std::exception& error) {
    throw coded("INTERNAL", error.what());
  }
}

// Runs `work` on one of Node's pool threads, and settles a promise with what `finish` then gives on this one.
class Background : public Napi::AsyncWorker {
 public:
  using Finish = std::function<Napi::Value(Napi::Env)>;

  static Napi::Promise Start(Napi::Env env, std::function<void()> work, Finish finish) {
    auto* worker = new Background(env, std::move(work), std::move(finish));
    worker->Queue();  // It deletes itself.
    return worker->deferred_.Promise();
  }

 private:
  Background(Napi::Env env, std::function<void()> work, Finish finish)
      : AsyncWorker(env), work_(std::move(work)), finish_(std::move(finish)), deferred_(env) {}

  void Execute() override { work_(); }
  void OnOK() override { deferred_.Resolve(finish_(Env())); }
  void OnError(const Napi::Error& error) override { deferred_.Reject(error.Value()); }

  std::function<void()> work_;
  Finish finish_;
  Napi::Promise::Deferred deferred_;
};

Napi::Function DefineStream(Napi::Env env);

}  // namespace haft::cuda
