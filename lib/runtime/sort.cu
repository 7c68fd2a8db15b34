#include "runtime/sort.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#endif

#include "rondo/runtime/launch.hpp"

namespace rondo::detail {
namespace {

#ifdef __CUDACC__
/// Runs `sort(scratch, its bytes, keys, values, stream)` as CUB wants it run.
template <class T, class Sort>
void sort_with_cub(Queue& queue, const char* name, Buffer<T>& keys, Buffer<T>& values, Sort sort) {
  Buffer<T> other_keys(queue, keys.size());
  Buffer<T> other_values(queue, values.size());
  cub::DoubleBuffer key_pair(keys.data(), other_keys.data());
  cub::DoubleBuffer value_pair(values.data(), other_values.data());
  Buffer<std::byte> scratch;
  std::size_t bytes = 0;
  const auto call = [&](cudaStream_t stream) {
    return sort(scratch.data(), bytes, key_pair, value_pair, stream);
  };
  call_on_stream(queue, name, call);
  scratch = {queue, bytes};
  call_on_stream(queue, name, call);
  if (key_pair.Current() != keys.data()) keys = std::move(other_keys);
  if (value_pair.Current() != values.data()) values = std::move(other_values);
}
#endif

}  // namespace

void sort_by_key(Queue& queue, Buffer<std::int32_t>& keys, Buffer<std::int32_t>& values,
                 std::int32_t bound) {
  if (keys.empty()) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    const auto sort = [&](void* scratch, std::size_t& bytes, auto& k, auto& v, cudaStream_t on) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, k, v, std::ssize(keys), 0,
                                             std::bit_width(static_cast<unsigned>(bound)), on);
    };
    return sort_with_cub(queue, "cub::DeviceRadixSort::SortPairs", keys, values, sort);
  }
#endif
  Buffer<std::int32_t> other_keys(queue, keys.size());
  Buffer<std::int32_t> other_values(queue, keys.size());
  std::vector<std::size_t> next(bound);
  for_each_pulsing(std::ssize(keys), [&](std::int64_t k) { ++next[keys.data()[k]]; });
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  for_each_pulsing(std::ssize(keys), [&](std::int64_t k) {
    const std::size_t place = next[keys.data()[k]]++;
    other_keys.data()[place] = keys.data()[k];
    other_values.data()[place] = values.data()[k];
  });
  keys = std::move(other_keys);
  values = std::move(other_values);
}

void sort_keys([[maybe_unused]] Queue& queue, Buffer<std::int64_t>& keys,
               [[maybe_unused]] std::int64_t bound) {
  if (keys.empty()) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    const auto sort = [&](void* scratch, std::size_t& bytes, auto& k, auto&, cudaStream_t on) {
      return cub::DeviceRadixSort::SortKeys(scratch, bytes, k, std::ssize(keys), 0,
                                            std::bit_width(static_cast<std::uint64_t>(bound)), on);
    };
    Buffer<std::int64_t> none;
    return sort_with_cub(queue, "cub::DeviceRadixSort::SortKeys", keys, none, sort);
  }
#endif
  std::sort(keys.data(), keys.data() + keys.size());
}

void sort_segments([[maybe_unused]] Queue& queue, View<const std::int64_t> offsets,
                   Buffer<std::int64_t>& keys, Buffer<std::int64_t>& values) {
  if (keys.empty()) return;
  const std::int64_t segments = std::ssize(offsets) - 1;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    const auto sort = [&](void* scratch, std::size_t& bytes, auto& k, auto& v, cudaStream_t on) {
      return cub::DeviceSegmentedSort::StableSortPairs(
          scratch, bytes, k, v, std::ssize(keys), segments, offsets.data(), offsets.data() + 1, on);
    };
    return sort_with_cub(queue, "cub::DeviceSegmentedSort::StableSortPairs", keys, values, sort);
  }
#endif
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs;
  for_each_pulsing(segments, [&](std::int64_t s) {
    pairs.clear();
    for (std::int64_t k = offsets[s]; k < offsets[s + 1]; ++k) {
      pairs.emplace_back(keys.data()[k], values.data()[k]);
    }
    std::stable_sort(pairs.begin(), pairs.end(), [](auto a, auto b) { return a.first < b.first; });
    for (std::int64_t k = offsets[s]; const auto& [key, value] : pairs) {
      keys.data()[k] = key;
      values.data()[k++] = value;
    }
  });
}

}  // namespace rondo::detail
