// The only file that includes oneDNN, and so the only one that knows how versions 2 and 3 differ.

#include "kernels/onednn.h"

#include <omp.h>

#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/families.h"
#include "runtime/compute_thread.h"

namespace haft::onednn {
namespace {

using Descriptor = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Format = dnnl::memory::format_tag;

constexpr auto kFloat = dnnl::memory::data_type::f32;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;
// A rough size of the code that oneDNN generates for a primitive.
constexpr int64_t kPrimitiveBytes = 256 * kKiB;

struct Runtime {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};

  // Never destroyed, like the compute thread that uses it.
  static Runtime& Instance() {
    static auto* const runtime = new Runtime();
    return *runtime;
  }
};

// A convolution in oneDNN's terms. Images stay channels-last; the filter takes whatever layout oneDNN likes best.
struct Problem {
  explicit Problem(const WindowGeometry& geometry) {
    const WindowAxis& depth = geometry.axes[0];
    const bool is_flat = depth.input == 1 && depth.output == 1 && depth.taps == 1 && depth.pad == 0;
    Dims input_dims{geometry.batch, geometry.input_channels};
    Dims output_dims{geometry.batch, geometry.output_channels};
    Dims filter_dims{geometry.GroupOutputs(), geometry.GroupInputs()};
    for (size_t i = is_flat ? 1 : 0; i < geometry.axes.size(); i++) {
      const WindowAxis& axis = geometry.axes[i];
      input_dims.push_back(axis.input);
      output_dims.push_back(axis.output);
      filter_dims.push_back(axis.taps);
      strides.push_back(axis.stride);
      gaps.push_back(axis.dilation - 1);
      before.push_back(axis.pad);
      after.push_back(std::max<int64_t>(axis.PadAfter(), 0));
    }
    Format filter_format = is_flat ? Format::hwio : Format::dhwio;
    if (geometry.groups > 1) {
      filter_dims.insert(filter_dims.begin(), geometry.groups);
      filter_format = is_flat ? Format::hwigo : Format::dhwigo;
    }
    input = Descriptor(input_dims, kFloat, is_flat ? Format::nhwc : Format::ndhwc);
    output = Descriptor(output_dims, kFloat, is_flat ? Format::nhwc : Format::ndhwc);
    plain_filter = Descriptor(filter_dims, kFloat, filter_format);
    filter = Descriptor(filter_dims, kFloat, Format::any);
  }

  Descriptor input;
  Descriptor output;
  Descriptor plain_filter;
  Descriptor filter;
  Dims strides;
  Dims gaps;
  Dims before;
  Dims after;
};

// Version 2 takes an operation's arguments through a descriptor, and version 3 takes them directly.
template <class Operation, class... Arguments, class... Hint>
typename Operation::primitive_desc Describe(const std::tuple<Arguments...>& arguments, const Hint&... hint) {
  const dnnl::engine& engine = Runtime::Instance().engine;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const auto describe = [&](const auto&... each) {
#if DNNL_VERSION_MAJOR >= 3
    return typename Operation::primitive_desc(engine, each..., hint..., attributes);
#else
    return typename Operation::primitive_desc(typename Operation::desc(each...), attributes, engine, hint...);
#endif
  };
  return std::apply(describe, arguments);
}

dnnl::primitive_desc DescribeConv(Primitive primitive, const Problem& p) {
  const auto window = std::tie(p.strides, p.gaps, p.before, p.after);
  const auto arguments = std::tuple_cat(std::tie(kDirect, p.input, p.filter, p.output), window);
  auto forward =
      Describe<dnnl::convolution_forward>(std::tuple_cat(std::tuple(dnnl::prop_kind::forward_training), arguments));
  if (primitive == Primitive::kConvInputGrad) return Describe<dnnl::convolution_backward_data>(arguments, forward);
  if (primitive == Primitive::kConvFilterGrad) return Describe<dnnl::convolution_backward_weights>(arguments, forward);
  return forward;
}

class Conv : public Kernel {
 public:
  Conv(const KernelSpec& spec, const Problem& problem, const dnnl::primitive_desc& description, double nanos)
      : makes_filter_(spec.primitive == Primitive::kConvFilterGrad), primitive_(description) {
    const bool makes_input = spec.primitive == Primitive::kConvInputGrad;
    const bool makes_output = spec.primitive == Primitive::kConv;
    input_slot_ = (makes_input ? spec.result : spec.operands[0]).slot;
    filter_slot_ = (makes_filter_ ? spec.result : spec.operands[1]).slot;
    output_slot_ = (makes_output ? spec.result : spec.operands[makes_filter_ ? 1 : 0]).slot;

    const Descriptor packed = makes_filter_ ? description.diff_weights_desc(0) : description.weights_desc(0);
    input_ = Unbound(problem.input);
    output_ = Unbound(problem.output);
    plain_filter_ = Unbound(problem.plain_filter);
    packed_filter_ = Unbound(packed);
    scratchpad_ = Unbound(description.scratchpad_desc());
    reorder_ =
        makes_filter_ ? dnnl::reorder(packed_filter_, plain_filter_) : dnnl::reorder(plain_filter_, packed_filter_);
    arguments_ = {{makes_input ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, input_},
                  {makes_filter_ ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, packed_filter_},
                  {makes_output ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, output_},
                  {DNNL_ARG_SCRATCHPAD, scratchpad_}};

    packed_bytes_ = RoundUp(static_cast<int64_t>(packed.get_size()), kAlignment);
    needs_.nanos = nanos;
    needs_.workspace_bytes = packed_bytes_ + static_cast<int64_t>(description.scratchpad_desc().get_size());
    needs_.held_bytes = kPrimitiveBytes;
    needs_.calls_onednn = true;
  }

  // Rebinding the memories is safe, as the compute thread runs one kernel at a time.
  void Run(const Frame& frame) const override {
    dnnl::stream& stream = Runtime::Instance().stream;
    input_.set_data_handle(frame.At(input_slot_));
    output_.set_data_handle(frame.At(output_slot_));
    plain_filter_.set_data_handle(frame.At(filter_slot_));
    packed_filter_.set_data_handle(frame.workspace);
    scratchpad_.set_data_handle(frame.workspace + packed_bytes_);
    if (!makes_filter_) reorder_.execute(stream, {{DNNL_ARG_FROM, plain_filter_}, {DNNL_ARG_TO, packed_filter_}});
    primitive_.execute(stream, arguments_);
    if (makes_filter_) reorder_.execute(stream, {{DNNL_ARG_FROM, packed_filter_}, {DNNL_ARG_TO, plain_filter_}});
    stream.wait();
  }

 private:
  static dnnl::memory Unbound(const Descriptor& descriptor) {
    return {descriptor, Runtime::Instance().engine, nullptr};
  }

  bool makes_filter_;
  dnnl::primitive primitive_;
  dnnl::primitive reorder_;
  Slot input_slot_;
  Slot filter_slot_;
  Slot output_slot_;
  dnnl::memory input_;
  dnnl::memory output_;
  dnnl::memory plain_filter_;
  dnnl::memory packed_filter_;
  dnnl::memory scratchpad_;
  std::unordered_map<int, dnnl::memory> arguments_;
  int64_t packed_bytes_ = 0;
};

// oneDNN plans a primitive for as many threads as the thread that makes it may use. Having the compute thread make it
// would hold up the event loop behind whatever is running there.
class AsIfOnComputeThread {
 public:
  AsIfOnComputeThread() { omp_set_num_threads(TeamSize()); }
  ~AsIfOnComputeThread() { omp_set_num_threads(before_); }
  AsIfOnComputeThread(const AsIfOnComputeThread&) = delete;
  AsIfOnComputeThread& operator=(const AsIfOnComputeThread&) = delete;

 private:
  const int before_ = omp_get_max_threads();
};

// oneDNN keeps sizes in ints, and its generated code assumes that every window touches the image.
bool IsOrdinary(const WindowGeometry& geometry) {
  const auto is_ordinary = [](const WindowAxis& axis) {
    const bool is_padded_lightly = axis.pad >= 0 && axis.pad < axis.Span() && axis.PadAfter() < axis.Span();
    return is_padded_lightly && axis.Span() <= axis.input && axis.stride <= axis.input;
  };
  const int64_t largest_image =
      std::max(geometry.InputPixels() * geometry.input_channels, geometry.OutputPixels() * geometry.output_channels);
  return geometry.batch * largest_image < INT32_MAX / 4 &&
         std::all_of(geometry.axes.begin(), geometry.axes.end(), is_ordinary);
}

// The other implementations are a slow reference, and one that multiplies padding as zeros.
bool IsTuned(const std::string& implementation) {
  return implementation.rfind("jit", 0) == 0 || implementation.rfind("brg", 0) == 0;
}

}  // namespace

std::string Version() {
  const dnnl_version_t& version = *dnnl_version();
  return std::to_string(version.major) + "." + std::to_string(version.minor) + "." + std::to_string(version.patch);
}

bool HasWideKernels() {
  // Each instruction set has the bits of those that it includes.
  const auto wide = static_cast<unsigned>(dnnl::cpu_isa::avx512_core);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wide) == wide;
}

std::unique_ptr<Kernel> MakeMatmul(const KernelSpec& spec, const MatmulShape& shape) {
  Needs needs;
  needs.nanos = shape.NanosAt(kNanosPerProduct);
  needs.calls_onednn = true;
  const auto multiply = [shape, a = spec.operands[0].slot, b = spec.operands[1].slot,
                         result = spec.result.slot](const Frame& frame) {
    const auto [batch, m, n, k, transpose_a, transpose_b] = shape;
    for (int64_t i = 0; i < batch; i++) {
      const dnnl_status_t status =
          dnnl_sgemm(transpose_a ? 'T' : 'N', transpose_b ? 'T' : 'N', m, n, k, 1, frame.At<float>(a) + i * m * k,
                     transpose_a ? m : k, frame.At<float>(b) + i * k * n, transpose_b ? k : n, 0,
                     frame.At<float>(result) + i * m * n, n);
      if (status != dnnl_success) throw OutOfMemory("oneDNN could not get the memory for a matrix product.");
    }
  };
  return KernelOf(needs, multiply);
}

std::unique_ptr<Kernel> TryConv(const KernelSpec& spec, const WindowGeometry& geometry) {
  if (!IsOrdinary(geometry)) return nullptr;
  const AsIfOnComputeThread threads;
  try {
    const Problem problem(geometry);
    const dnnl::primitive_desc description = DescribeConv(spec.primitive, problem);
    if (!IsTuned(description.impl_info_str())) return nullptr;
    return std::make_unique<Conv>(spec, problem, description, geometry.ConvNanos());
  } catch (const dnnl::error& error) {
    if (error.status != dnnl_unimplemented && error.status != dnnl_invalid_arguments) throw;
    return nullptr;
  }
}

}  // namespace haft::onednn
