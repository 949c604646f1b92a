#pragma once

#include <functional>
#include <memory>
#include <type_traits>

namespace haft::cuda {

// A handle of one of NVIDIA's libraries, with the call that destroys it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

// Calls `create(&handle, arguments...)`. `destroy` must outlive the result.
template <class Handle, class Create, class Destroy, class... Arguments>
Owned<Handle> Make(const Create& create, const Destroy& destroy, Arguments... arguments) {
  Handle handle = nullptr;
  create(&handle, arguments...);
  return Owned<Handle>(handle, [&destroy](Handle made) { destroy.OrWarn(made); });
}

}  // namespace haft::cuda
