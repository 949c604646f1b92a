// Factorisations of one matrix. Eigen is slow to compile, so only this folder's sources include its dense modules.

#pragma once

#include <cstdint>

#include "base/primitive.h"

namespace haft {

// Row-major matrices of double or of complex double, whose sizes have been checked and are not zero.
struct FactorJob {
  Primitive primitive;
  int64_t rows;
  int64_t columns;
  // The columns of a right-hand side, of Q, or of the eigenvectors or singular vectors. Zero asks for values alone.
  int64_t width;
  const void* matrix;
  const void* rhs;
  // Receives the parts that the primitive lists, one after another.
  void* result;
};

// These allocate, and so may throw std::bad_alloc.
void FactorReal(const FactorJob& job);
void FactorComplex(const FactorJob& job);

}  // namespace haft
