#pragma once

namespace haft {

// A borrowed callback: unlike std::function, it never allocates. The callable must outlive it.
template <class... Arguments>
class FunctionRef {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Arguments... arguments) {
          (*static_cast<const Callable*>(erased))(arguments...);
        }) {}

  void operator()(Arguments... arguments) const { invoke_(callable_, arguments...); }

 private:
  const void* callable_;
  void (*invoke_)(const void*, Arguments...);
};

}  // namespace haft
