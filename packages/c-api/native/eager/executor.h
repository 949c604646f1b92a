#pragma once

#include <memory>

#include "channel/call.h"

namespace haft {

struct Executor {
  explicit Executor(bool is_async);

  const bool is_async;
  // The queue of an asynchronous one.
  Remote remote;
};

}  // namespace haft

struct TFE_Executor {
  std::shared_ptr<haft::Executor> executor;
};
