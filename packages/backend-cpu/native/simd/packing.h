#pragma once

#include "simd/products.h"

namespace haft::simd {

using BlockPacker = decltype(Products::pack_block);

BlockPacker FindBlockPacker();

}  // namespace haft::simd
