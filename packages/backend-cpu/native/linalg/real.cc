#include "linalg/factor-inl.h"

namespace haft {

void FactorReal(const FactorJob& job) {
  Factoriser<double>(job).Run();
}

}  // namespace haft
