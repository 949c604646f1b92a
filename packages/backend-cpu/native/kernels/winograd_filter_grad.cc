// The transpose of Winograd's convolution in its filter. For each of the 16 points it sums, over all tiles, the
// products of the transformed patch and the transformed gradient of the outputs. The sums are transformed back once.

#include <atomic>

#include "kernels/conv.h"
#include "kernels/partial_sums.h"
#include "kernels/winograd_tiles.h"

namespace haft {
namespace {

constexpr int64_t kPoints = simd::kWinogradPoints;

// A block of the filter has at most this many input and output channels, so that its sums stay in cache.
constexpr int64_t kBlockChannels = 64;
// The tiles that are transformed at a time.
constexpr int64_t kBatchTiles = 48;
// Small filters have too few blocks for the threads, so the tiles are split too, in a way that depends only on shapes.
constexpr int64_t kLeastItems = 16;

class WinogradFilterGrad : public Kernel {
 public:
  WinogradFilterGrad(const KernelSpec& spec, const WindowGeometry& geometry, std::unique_ptr<Kernel> fallback)
      : geometry_(geometry),
        images_(spec.operands[0].slot),
        upstream_(spec.operands[1].slot),
        result_(spec.result),
        tiles_(geometry),
        loops_(simd::FindWinogradLoops()),
        products_(simd::FindProducts()),
        block_inputs_(BlockSize(geometry.input_channels)),
        block_outputs_(BlockSize(geometry.output_channels)),
        output_blocks_(CeilDiv(geometry.output_channels, block_outputs_)),
        blocks_(CeilDiv(geometry.input_channels, block_inputs_) * output_blocks_),
        slabs_(std::min(CeilDiv(kLeastItems, blocks_), CeilDiv(tiles_.count(), 4 * kBatchTiles))),
        patch_stride_(SpreadStride(kBatchTiles * block_inputs_)),
        upstream_stride_(SpreadStride(kBatchTiles * block_outputs_)),
        sum_stride_(SpreadStride(block_inputs_ * block_outputs_)),
        row_offsets_(Multiples(block_inputs_, 1)),
        depth_offsets_(Multiples(kBatchTiles, block_inputs_)),
        sum_(FindReducer(Primitive::kAdd, DType::kFloat32)),
        fallback_(std::move(fallback)) {
    needs_.nanos = geometry.ConvNanos() / 2;
    needs_.workspace_bytes = slabs_ > 1 ? slabs_ * result_.count * kFloatBytes : 0;
    needs_.scratch_bytes = (kPoints * (patch_stride_ + upstream_stride_ + sum_stride_) + kBlockChannels) * kFloatBytes;
    needs_.Accommodate(fallback_->needs());
  }

  void Run(const Frame& frame) const override {
    auto* result = frame.At<float>(result_.slot);
    float* copies = slabs_ > 1 ? reinterpret_cast<float*>(frame.workspace) : result;
    std::atomic<bool> is_finite = true;
    ParallelFor(frame, slabs_ * blocks_, needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t index = begin; index < end && is_finite; index++) {
        if (!RunBlock(frame, index, copies, reinterpret_cast<float*>(scratch))) is_finite = false;
      }
    });
    if (!is_finite) return fallback_->Run(frame);
    if (slabs_ == 1) return;
    const double nanos = Nanos(needs_.workspace_bytes, kNanosPerByte);
    ParallelFor(frame, result_.count, nanos, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      sum_.columns(result + begin, copies + begin, end - begin, slabs_, result_.count);
    });
  }

 private:
  struct Block {
    int64_t first_input;
    int64_t inputs;
    int64_t first_output;
    int64_t outputs;
  };

  // A whole number of the widest vectors.
  static int64_t BlockSize(int64_t channels) {
    return RoundUp(CeilDiv(channels, CeilDiv(channels, kBlockChannels)), 16);
  }

  Block BlockAt(int64_t index) const {
    const int64_t input = index / output_blocks_ * block_inputs_;
    const int64_t output = index % output_blocks_ * block_outputs_;
    return {input, std::min(block_inputs_, geometry_.input_channels - input), output,
            std::min(block_outputs_, geometry_.output_channels - output)};
  }

  // Returns whether all sums were finite.
  bool RunBlock(const Frame& frame, int64_t index, float* copies, float* sums) const {
    const int64_t slab = index / blocks_;
    const Block block = BlockAt(index % blocks_);
    const int64_t begin = tiles_.count() * slab / slabs_;
    const int64_t end = tiles_.count() * (slab + 1) / slabs_;
    for (int64_t first = begin; first < end; first += kBatchTiles) {
      AddTiles(frame, block, first, std::min(kBatchTiles, end - first), first > begin, sums);
    }

    const int64_t channels = geometry_.output_channels;
    float* filter = copies + slab * result_.count + block.first_input * channels + block.first_output;
    bool is_finite = true;
    for (int64_t i = 0; i < block.inputs; i++) {
      is_finite &= loops_.to_filter({sums + i * block_outputs_, sum_stride_}, filter + i * channels,
                                    geometry_.input_channels * channels, block.outputs);
    }
    return is_finite;
  }

  void AddTiles(const Frame& frame, const Block& block, int64_t first, int64_t count, bool adds, float* sums) const {
    float* patches = sums + kPoints * sum_stride_;
    float* upstream = patches + kPoints * patch_stride_;
    float* zeros = upstream + kPoints * upstream_stride_;
    std::fill_n(zeros, kBlockChannels, 0.0F);
    const float* images = frame.At<float>(images_) + block.first_input;
    const float* gradients = frame.At<float>(upstream_) + block.first_output;
    tiles_.ForEach(first, count, [&](int64_t i, const WinogradTiles::Place& place) {
      loops_.from_patch(tiles_.Patch(images, place, zeros), {patches + i * block_inputs_, patch_stride_}, block.inputs);
      loops_.from_outputs(tiles_.Outputs<const float>(gradients, place, zeros),
                          {upstream + i * block_outputs_, upstream_stride_}, block.outputs);
    });
    for (int64_t point = 0; point < kPoints; point++) {
      products_.multiply({patches + point * patch_stride_, row_offsets_.data(), depth_offsets_.data(),
                          upstream + point * upstream_stride_, block_outputs_, sums + point * sum_stride_,
                          block_outputs_, block.inputs, block.outputs, count, adds});
    }
  }

  WindowGeometry geometry_;
  Slot images_;
  Slot upstream_;
  Tensor result_;
  WinogradTiles tiles_;
  simd::WinogradLoops loops_;
  simd::Products products_;
  int64_t block_inputs_;
  int64_t block_outputs_;
  int64_t output_blocks_;
  int64_t blocks_;
  int64_t slabs_;
  // In floats, from one point to the next.
  int64_t patch_stride_;
  int64_t upstream_stride_;
  int64_t sum_stride_;
  std::vector<int64_t> row_offsets_;
  std::vector<int64_t> depth_offsets_;
  Reducer sum_;
  std::unique_ptr<Kernel> fallback_;
};

}  // namespace

std::unique_ptr<Kernel> MakeWinogradFilterGrad(const KernelSpec& spec, const WindowGeometry& geometry,
                                               std::unique_ptr<Kernel> fallback) {
  return std::make_unique<WinogradFilterGrad>(spec, geometry, std::move(fallback));
}

}  // namespace haft
