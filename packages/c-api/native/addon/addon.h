#pragma once

#include <napi.h>

namespace haft {

// Each makes one of the addon's exports, which src/addon.ts describes.
Napi::Value OpenChannel(const Napi::CallbackInfo& info);
Napi::Value OpenPlugin(const Napi::CallbackInfo& info);

}  // namespace haft
