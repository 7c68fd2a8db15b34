#include "runtime/sort.hpp"

#include <bit>
#include <numeric>
#include <vector>

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#endif

#include "rondo/runtime/launch.hpp"

namespace rondo::detail {

void sort_by_key(Queue& queue, Buffer<std::int32_t>& keys, Buffer<std::int32_t>& values,
                 std::int32_t bound) {
  if (keys.empty()) return;
  Buffer<std::int32_t> other_keys(queue, keys.size());
  Buffer<std::int32_t> other_values(queue, keys.size());
  if (queue.device().is_gpu()) {
#ifdef __CUDACC__
    cub::DoubleBuffer key_pair(keys.data(), other_keys.data());
    cub::DoubleBuffer value_pair(values.data(), other_values.data());
    Buffer<std::byte> scratch;
    std::size_t bytes = 0;
    const auto sort = [&](cudaStream_t stream) {
      return cub::DeviceRadixSort::SortPairs(scratch.data(), bytes, key_pair, value_pair,
                                             std::ssize(keys), 0,
                                             std::bit_width(static_cast<unsigned>(bound)), stream);
    };
    call_on_stream(queue, "cub::DeviceRadixSort::SortPairs", sort);
    scratch = {queue, bytes};
    call_on_stream(queue, "cub::DeviceRadixSort::SortPairs", sort);
    if (key_pair.Current() == keys.data()) return;
#endif
  } else {
    std::vector<std::size_t> next(bound);
    for_each_pulsing(std::ssize(keys), [&](std::int64_t k) { ++next[keys.data()[k]]; });
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for_each_pulsing(std::ssize(keys), [&](std::int64_t k) {
      const std::size_t place = next[keys.data()[k]]++;
      other_keys.data()[place] = keys.data()[k];
      other_values.data()[place] = values.data()[k];
    });
  }
  keys = std::move(other_keys);
  values = std::move(other_values);
}

}  // namespace rondo::detail
