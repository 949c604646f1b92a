// The factorisations in Eigen, for either scalar type.

#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <limits>

#include "linalg/factor.h"

namespace haft {

template <class T>
class Factoriser {
 public:
  explicit Factoriser(const FactorJob& job)
      : job_(job), matrix_(Read(job.matrix, job.columns)), next_(static_cast<T*>(job.result)) {}

  void Run() {
    switch (job_.primitive) {
      case Primitive::kCholesky:
        return Cholesky();
      case Primitive::kLu:
        return Lu();
      case Primitive::kTriangularSolve:
        return TriangularSolve();
      case Primitive::kQr:
        return Qr();
      case Primitive::kEigh:
        return Eigh();
      default:
        return Svd();
    }
  }

 private:
  // One matrix type throughout, so that Eigen's products are instantiated as few times as can be.
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  using Jacobi = Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner>;

  static constexpr int64_t kLeastPreconditioned = 16;
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

  Matrix Read(const void* from, int64_t columns) const {
    return Eigen::Map<const Matrix>(static_cast<const T*>(from), columns, job_.rows).transpose();
  }

  template <class Element>
  void WriteEach(int64_t rows, int64_t columns, Element element) {
    for (int64_t i = 0; i < rows; i++) {
      for (int64_t j = 0; j < columns; j++) *next_++ = element(i, j);
    }
  }

  template <class Part>
  void Write(const Part& part) {
    WriteEach(part.rows(), part.cols(), [&](int64_t i, int64_t j) { return part(i, j); });
  }

  void WriteNans(int64_t vectors) { std::fill_n(next_, job_.rows * (1 + vectors), T(kNan)); }

  void Cholesky() {
    const Eigen::LLT<Matrix> llt(matrix_);
    const Matrix& lower = llt.matrixLLT();
    const bool is_definite = llt.info() == Eigen::Success && !lower.diagonal().hasNaN();
    WriteEach(job_.rows, job_.rows, [&](int64_t i, int64_t j) {
      if (j > i) return T(0);
      return is_definite ? lower(i, j) : T(kNan);
    });
  }

  void Lu() {
    const Eigen::PartialPivLU<Matrix> lu(matrix_);
    Write(lu.matrixLU());
    const auto& destinations = lu.permutationP().indices();
    for (int64_t row = 0; row < job_.rows; row++) next_[destinations(row)] = static_cast<double>(row);
    next_[job_.rows] = static_cast<double>(lu.permutationP().determinant());
  }

  void TriangularSolve() {
    Matrix solution = Read(job_.rhs, job_.width);
    matrix_.template triangularView<Eigen::Lower>().solveInPlace(solution);
    Write(solution);
  }

  void Qr() {
    const Eigen::HouseholderQR<Matrix> qr(matrix_);
    Matrix q = Matrix::Identity(job_.rows, job_.width);
    q.applyOnTheLeft(qr.householderQ());
    Write(q);
    WriteEach(job_.width, job_.columns, [&](int64_t i, int64_t j) { return j < i ? T(0) : qr.matrixQR()(i, j); });
  }

  void Eigh() {
    matrix_.template triangularView<Eigen::StrictlyUpper>().setZero();
    if (!matrix_.allFinite()) return WriteNans(job_.width);
    const int options = job_.width > 0 ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly;
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix_, options);
    if (solver.info() != Eigen::Success) return WriteNans(job_.width);
    Write(solver.eigenvalues());
    if (job_.width > 0) Write(solver.eigenvectors());
  }

  // Eigen's faster BDCSVD can read out of bounds when denormals are flushed, as they are here.
  void Svd() {
    if (!matrix_.allFinite()) return WriteNans(2 * job_.width);
    const double largest = matrix_.cwiseAbs().maxCoeff();
    if (job_.rows >= kLeastPreconditioned && largest > 0) return PreconditionedSvd(largest);
    const Jacobi svd = RunJacobi(matrix_);
    Write(svd.singularValues());
    if (job_.width == 0) return;
    Write(svd.matrixU());
    Write(svd.matrixV());
  }

  // The Gram matrix's eigenvectors are a rough V, which leaves Jacobi a matrix that is nearly diagonal and saves most
  // of its sweeps. They are orthonormal however rough they are, so no accuracy is lost.
  void PreconditionedSvd(double largest) {
    const Matrix scaled = matrix_.unaryExpr([=](T each) { return each / largest; });
    const Eigen::SelfAdjointEigenSolver<Matrix> gram(Product(scaled.adjoint(), scaled));
    const Matrix rough = gram.eigenvectors().rowwise().reverse();
    const Eigen::HouseholderQR<Matrix> qr(Product(scaled, rough));
    const Jacobi svd = RunJacobi(qr.matrixQR().template triangularView<Eigen::Upper>());
    Write(svd.singularValues() * largest);
    if (job_.width == 0) return;
    Matrix u = svd.matrixU();
    u.applyOnTheLeft(qr.householderQ());
    Write(u);
    Write(Product(rough, svd.matrixV()));
  }

  Jacobi RunJacobi(const Matrix& square) const {
    return Jacobi(square, job_.width > 0 ? Eigen::ComputeFullU | Eigen::ComputeFullV : 0);
  }

  static Matrix Product(const Matrix& a, const Matrix& b) { return a * b; }

  const FactorJob& job_;
  Matrix matrix_;
  T* next_;
};

}  // namespace haft
