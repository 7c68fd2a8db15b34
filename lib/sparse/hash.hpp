#pragma once

#include <cstdint>

#include "rondo/runtime/view.hpp"

namespace rondo::detail {

/// The first output of Steele, Lea and Flood's SplitMix64 for a seed. Hashes of global indices
/// stand in for random numbers, and are the same under any partition.
RONDO_HD inline std::uint64_t splitmix64(std::uint64_t seed) {
  std::uint64_t z = seed + 0x9E3779B97F4A7C15ULL;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ z >> 27) * 0x94D049BB133111EBULL;
  return z ^ z >> 31;
}

/// In [0, 1).
RONDO_HD inline double uniform(std::uint64_t seed) {
  return static_cast<double>(splitmix64(seed) >> 11) * 0x1p-53;
}

}  // namespace rondo::detail
