#include "addon/addon.h"

#include "channel/protocol.h"

static Napi::Object Initialize(Napi::Env env, Napi::Object exports) {
  exports["interfaceVersion"] = haft::kInterfaceVersion;
  exports["openChannel"] = Napi::Function::New(env, haft::OpenChannel);
  exports["openPlugin"] = Napi::Function::New(env, haft::OpenPlugin);
  return exports;
}

NODE_API_MODULE(haft_c_api, Initialize)
