#include "base/error.h"

namespace haft {

void Refuse(const char* expectation) {
  throw Error("INVALID_ARGUMENT", std::string("the CPU device expects ") + expectation + ".");
}

}  // namespace haft
