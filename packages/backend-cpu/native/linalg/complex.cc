#include "linalg/factor-inl.h"

namespace haft {

void FactorComplex(const FactorJob& job) {
  Factoriser<std::complex<double>>(job).Run();
}

}  // namespace haft
