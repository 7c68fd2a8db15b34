#pragma once

// Integer atomics for kernel bodies. The host backend runs a kernel on one thread, and needs none.

#include <cstdint>
#include <cstring>

#include "rondo/runtime/view.hpp"

namespace rondo::detail {

/// Positive doubles are ordered as their bits are.
RONDO_HD inline std::int64_t bits_of(double value) {
  std::int64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

RONDO_HD inline void atomic_min(std::int64_t* at, std::int64_t value) {
#ifdef __CUDA_ARCH__
  if (value < *at) atomicMin(reinterpret_cast<long long*>(at), static_cast<long long>(value));
#else
  if (value < *at) *at = value;
#endif
}

RONDO_HD inline void atomic_max(std::int64_t* at, std::int64_t value) {
#ifdef __CUDA_ARCH__
  if (value > *at) atomicMax(reinterpret_cast<long long*>(at), static_cast<long long>(value));
#else
  if (value > *at) *at = value;
#endif
}

/// Returns the value before.
RONDO_HD inline std::int64_t atomic_add(std::int64_t* at, std::int64_t value) {
#ifdef __CUDA_ARCH__
  return static_cast<std::int64_t>(
      atomicAdd(reinterpret_cast<unsigned long long*>(at), static_cast<unsigned long long>(value)));
#else
  return (*at += value) - value;
#endif
}

RONDO_HD inline unsigned atomic_add(unsigned* at, unsigned value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(at, value);
#else
  return (*at += value) - value;
#endif
}

}  // namespace rondo::detail
