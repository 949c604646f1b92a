// Discrete Fourier transforms of rows, computed in double precision.
//
// Eigen is fast on lengths whose only factors are 2, 3 and 5, but quadratic in any other factor. Those lengths go
// through Bluestein's identity, which turns a transform into a convolution of a length that is free to choose.

#include <cmath>
#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "kernels/families.h"

namespace haft {
namespace {

using Complex = std::complex<double>;

// Eigen keys its plans on twice the length, as an int, and a convolution is over twice as long as its row.
constexpr int64_t kMaxLength = int64_t{1} << 28;
constexpr double kPi = 3.14159265358979323846;

bool IsSmooth(int64_t length) {
  for (const int64_t factor : {2, 3, 5}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

int64_t PaddedLength(int64_t length) {
  if (IsSmooth(length)) return length;
  int64_t padded = 2 * length - 1;
  while (!IsSmooth(padded)) padded++;
  return padded;
}

// The forward transform of one length. Any number of threads may run it at once.
class Transform {
 public:
  explicit Transform(int64_t length) : length_(length), padded_(PaddedLength(length)) {
    std::vector<Complex> taps(padded_);
    if (padded_ != length_) {
      chirp_.resize(length);
      for (int64_t k = 0; k < length; k++) {
        // Whole turns are taken off exactly, before anything is rounded.
        const int64_t square = k * k % length + k * k / length % 2 * length;
        chirp_[k] = std::polar(1.0, -kPi * static_cast<double>(square) / static_cast<double>(length));
        taps[k] = taps[k == 0 ? 0 : padded_ - k] = std::conj(chirp_[k]) / static_cast<double>(padded_);
      }
    }
    // The first use makes Eigen's plan. For a smooth length, later ones only read it.
    std::vector<Complex> response(padded_);
    Smooth(taps.data(), response.data());
    if (padded_ != length_) response_ = std::move(response);
  }

  int64_t padded() const { return padded_; }

  // Both hold `padded()` elements. The row starts in `in`, which is overwritten, and ends in `out`.
  void Run(Complex* in, Complex* out) const {
    if (padded_ == length_) return Smooth(in, out);
    for (int64_t k = 0; k < length_; k++) in[k] *= chirp_[k];
    std::fill(in + length_, in + padded_, Complex());
    Smooth(in, out);
    for (int64_t k = 0; k < padded_; k++) in[k] = std::conj(out[k] * response_[k]);
    Smooth(in, out);
    for (int64_t k = 0; k < length_; k++) out[k] = std::conj(out[k]) * chirp_[k];
  }

 private:
  void Smooth(const Complex* in, Complex* out) const {
    if (padded_ == 1) {
      *out = *in;
    } else {
      eigen_.fwd(out, in, padded_);
    }
  }

  int64_t length_;
  int64_t padded_;
  std::vector<Complex> chirp_;
  std::vector<Complex> response_;
  mutable Eigen::FFT<double> eigen_;
};

template <class Part>
std::unique_ptr<Kernel> MakeRows(const KernelSpec& spec, int64_t rows, int64_t length) {
  auto transform = std::make_shared<const Transform>(length);
  const int64_t padded = transform->padded();
  // The inverse is the forward transform between two conjugations.
  const double sign = spec.params[0] != 0 ? -1 : 1;
  const double scale = spec.params[0] != 0 ? 1 / static_cast<double>(length) : 1;
  const auto body = [=, x = spec.operands[0].slot, result = spec.result.slot](const Frame& frame, int64_t begin,
                                                                              int64_t end, std::byte* scratch) {
    auto* in = reinterpret_cast<Complex*>(scratch);
    Complex* out = in + padded;
    for (int64_t row = begin; row < end; row++) {
      const auto* from = frame.At<std::complex<Part>>(x) + row * length;
      auto* to = frame.At<std::complex<Part>>(result) + row * length;
      for (int64_t k = 0; k < length; k++) in[k] = Complex(from[k].real(), sign * from[k].imag());
      transform->Run(in, out);
      for (int64_t k = 0; k < length; k++) to[k] = Complex(scale * out[k].real(), sign * scale * out[k].imag());
    }
  };
  Needs needs;
  needs.nanos = rows > 1 ? Nanos(rows * padded, std::log2(static_cast<double>(2 * padded))) : 0;
  needs.scratch_bytes = 2 * padded * static_cast<int64_t>(sizeof(Complex));
  needs.held_bytes = needs.scratch_bytes;
  return ParallelKernel(needs, rows, body);
}

}  // namespace

std::unique_ptr<Kernel> MakeFft(const KernelSpec& spec) {
  RequireCounts(spec, 1, 1);
  const Tensor& x = spec.operands[0];
  const auto [rows, length] = SizesOf<2>(x);
  RequireType(spec.result, x.dtype, x.shape);
  Require(x.dtype == DType::kComplex64 || x.dtype == DType::kComplex128, "complex numbers to transform");
  Require(length <= kMaxLength, "a transform of at most 2^28 points");
  if (x.dtype == DType::kComplex64) return MakeRows<float>(spec, rows, length);
  return MakeRows<double>(spec, rows, length);
}

}  // namespace haft
