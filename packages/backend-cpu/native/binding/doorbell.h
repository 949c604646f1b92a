// Lets any thread have a JavaScript function called from its environment's event loop.

#pragma once

#include <napi.h>

#include <atomic>
#include <mutex>

#include "base/error.h"

namespace haft {

// Jobs share it, so it may outlive the environment.
class Doorbell {
 public:
  // On the environment's thread, once. `callback` is called some time after one or more rings.
  void Install(const Napi::Function& callback) {
    const Napi::Env env = callback.Env();
    const std::lock_guard lock(mutex_);
    Require(function_ == nullptr, "one listener for jobs");
    const Napi::String name = Napi::String::New(env, "haft");
    const napi_status status =
        napi_create_threadsafe_function(env, callback, nullptr, name, 0, 1, nullptr, nullptr, this, Answer, &function_);
    Require(status == napi_ok, "a function to call when jobs end");
    napi_unref_threadsafe_function(env, function_);
  }

  // On the environment's thread: whether the event loop should stay alive for a ring.
  void Expect(napi_env env, bool is_expected) const {
    Require(function_ != nullptr, "a listener for jobs");
    (is_expected ? napi_ref_threadsafe_function : napi_unref_threadsafe_function)(env, function_);
  }

  void Ring() {
    if (is_ringing_.exchange(true)) return;
    const std::lock_guard lock(mutex_);
    if (function_ != nullptr) napi_call_threadsafe_function(function_, nullptr, napi_tsfn_nonblocking);
  }

  // On the environment's thread, before Node destroys the function.
  void Disconnect() {
    const std::lock_guard lock(mutex_);
    function_ = nullptr;
  }

 private:
  // Node passes no environment for calls that are left over when it shuts down.
  static void Answer(napi_env env, napi_value callback, void* context, void* /*data*/) {
    if (env == nullptr) return;
    static_cast<Doorbell*>(context)->is_ringing_ = false;
    napi_value receiver = nullptr;
    napi_get_undefined(env, &receiver);
    napi_call_function(env, receiver, callback, 0, nullptr, nullptr);
  }

  std::mutex mutex_;
  napi_threadsafe_function function_ = nullptr;
  std::atomic<bool> is_ringing_{false};
};

}  // namespace haft
