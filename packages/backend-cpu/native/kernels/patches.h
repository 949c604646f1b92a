// Presents the windows of float32 images as the rows of a matrix, for a PanelProduct.
//
// The output is cut into bands of whole rows. The input under a band is its patch: a copy with the padding filled in,
// small enough to stay in cache, or the image itself if it has no padding. Element `k` of window `i` is then at
// `window_offsets[i] + element_offsets[k]` of the patch, whichever the band.

#pragma once

#include <vector>

#include "kernels/window.h"

namespace haft {

class Patches {
 public:
  struct Band {
    const float* patch;
    // Counted through the whole batch.
    int64_t first_pixel;
    int64_t pixels;
  };

  // False if padding or dilation would make a patch out of all proportion to the image.
  static bool AreCompact(const WindowGeometry& geometry);

  explicit Patches(const WindowGeometry& geometry);

  int64_t band_count() const { return band_count_; }
  int64_t ScratchBytes() const;
  int64_t HeldBytes() const;
  const std::vector<int64_t>& window_offsets() const { return window_offsets_; }
  // By tap and then by channel, for the first group.
  const std::vector<int64_t>& element_offsets() const { return element_offsets_; }

  Band Load(const float* images, int64_t band, std::byte* scratch) const;

 private:
  void CopyLine(const float* image, int64_t z, int64_t y, float* line) const;

  WindowGeometry geometry_;
  bool is_copied_;
  int64_t band_rows_;
  int64_t bands_per_slice_;
  int64_t band_count_;
  // In elements of a patch.
  int64_t line_stride_;
  int64_t slice_stride_;
  std::vector<int64_t> window_offsets_;
  std::vector<int64_t> element_offsets_;
};

}  // namespace haft
