#include "rondo/comm/local_reduce.hpp"

#include "runtime/gpu.hpp"

namespace rondo::detail {

std::size_t reduce_scratch_bytes(Device device, std::size_t element_bytes) {
  if (!device.is_gpu()) return 0;
  // CUB launches at most 5 waves of the 32 blocks that a multiprocessor holds, and aligns its
  // arrays.
  constexpr std::size_t kBlocksEach = std::size_t{5} * 32;
  constexpr std::size_t kAlignment = 1024;
  return kBlocksEach * gpu_facts(device.ordinal).multiprocessors * element_bytes + kAlignment;
}

}  // namespace rondo::detail
