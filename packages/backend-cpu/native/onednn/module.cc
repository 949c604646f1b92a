// The only file that includes oneDNN, and so the only one that knows how versions 2 and 3 differ.

#include "onednn/module.h"

#include <omp.h>

#include <oneapi/dnnl/dnnl.hpp>

namespace haft::onednn {
namespace {

using Descriptor = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Format = dnnl::memory::format_tag;

constexpr auto kFloat = dnnl::memory::data_type::f32;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;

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

class TunedConvolution : public Convolution {
 public:
  TunedConvolution(Primitive primitive, const Problem& problem, const dnnl::primitive_desc& description)
      : makes_filter_(primitive == Primitive::kConvFilterGrad), primitive_(description) {
    const bool makes_input = primitive == Primitive::kConvInputGrad;
    const bool makes_output = primitive == Primitive::kConv;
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
    workspace_bytes_ = packed_bytes_ + static_cast<int64_t>(description.scratchpad_desc().get_size());
  }

  int64_t WorkspaceBytes() const override { return workspace_bytes_; }

  void Run(void* input, void* filter, void* output, std::byte* workspace) const override {
    dnnl::stream& stream = Runtime::Instance().stream;
    input_.set_data_handle(input);
    output_.set_data_handle(output);
    plain_filter_.set_data_handle(filter);
    packed_filter_.set_data_handle(workspace);
    scratchpad_.set_data_handle(workspace + packed_bytes_);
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
  dnnl::memory input_;
  dnnl::memory output_;
  dnnl::memory plain_filter_;
  dnnl::memory packed_filter_;
  dnnl::memory scratchpad_;
  std::unordered_map<int, dnnl::memory> arguments_;
  int64_t packed_bytes_ = 0;
  int64_t workspace_bytes_ = 0;
};

// oneDNN plans a primitive for as many threads as the thread that makes it may use. Having the compute thread make it
// would hold up the event loop behind whatever is running there.
class AsIfOnComputeThread {
 public:
  explicit AsIfOnComputeThread(int threads) { omp_set_num_threads(threads); }
  ~AsIfOnComputeThread() { omp_set_num_threads(before_); }
  AsIfOnComputeThread(const AsIfOnComputeThread&) = delete;
  AsIfOnComputeThread& operator=(const AsIfOnComputeThread&) = delete;

 private:
  const int before_ = omp_get_max_threads();
};

// The other implementations are a slow reference, and one that multiplies padding as zeros.
bool IsTuned(const std::string& implementation) {
  return implementation.rfind("jit", 0) == 0 || implementation.rfind("brg", 0) == 0;
}

class LinkedModule : public Module {
 public:
  std::string Version() const override {
    const dnnl_version_t& version = *dnnl_version();
    return std::to_string(version.major) + "." + std::to_string(version.minor) + "." + std::to_string(version.patch);
  }

  bool HasWideKernels() const override {
    // Each instruction set has the bits of those that it includes.
    const auto wide = static_cast<unsigned>(dnnl::cpu_isa::avx512_core);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wide) == wide;
  }

  bool Multiply(const MatmulShape& shape, const float* a, const float* b, float* result) const override {
    const auto [batch, m, n, k, transpose_a, transpose_b] = shape;
    return dnnl_sgemm(transpose_a ? 'T' : 'N', transpose_b ? 'T' : 'N', m, n, k, 1, a, transpose_a ? m : k, b,
                      transpose_b ? k : n, 0, result, n) == dnnl_success;
  }

  std::unique_ptr<Convolution> TryConv(Primitive primitive, const WindowGeometry& geometry,
                                       int threads) const override {
    const AsIfOnComputeThread pretence(threads);
    try {
      const Problem problem(geometry);
      const dnnl::primitive_desc description = DescribeConv(primitive, problem);
      if (!IsTuned(description.impl_info_str())) return nullptr;
      return std::make_unique<TunedConvolution>(primitive, problem, description);
    } catch (const dnnl::error& error) {
      if (error.status != dnnl_unimplemented && error.status != dnnl_invalid_arguments) throw;
      return nullptr;
    }
  }
};

}  // namespace
}  // namespace haft::onednn

const haft::onednn::Module* HaftOneDnnModule() {
  // Never destroyed, as the compute thread may still use it while the process exits.
  static const auto* const module = new haft::onednn::LinkedModule();
  return module;
}
