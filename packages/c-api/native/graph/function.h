#pragma once

#include "channel/call.h"
#include "tensorflow/c/c_api.h"

struct TF_Function {
  haft::Remote remote;
  std::string name;
};

namespace haft {

void Write(Writer& writer, const TF_Function* function);

// The function is the caller's.
TF_Function* ReadFunction(Reader& reply);

}  // namespace haft
