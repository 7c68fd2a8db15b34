#include "runtime/scan.hpp"

#include <numeric>

#ifdef __CUDACC__
#include <cub/device/device_scan.cuh>
#endif

#include "rondo/runtime/buffer.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo::detail {

void enqueue_counts_to_offsets(Queue& queue, View<std::int64_t> values) {
  std::int64_t* const first = values.data();
  if (queue.device().is_gpu()) {
#ifdef __CUDACC__
    Buffer<std::byte> scratch;
    std::size_t bytes = 0;
    const auto scan = [&](cudaStream_t stream) {
      return cub::DeviceScan::ExclusiveSum(scratch.data(), bytes, first, first,
                                           static_cast<int>(values.size()), stream);
    };
    call_on_stream(queue, "cub::DeviceScan::ExclusiveSum", scan);
    scratch = {queue, bytes};
    call_on_stream(queue, "cub::DeviceScan::ExclusiveSum", scan);
#endif
  } else {
    first[values.size() - 1] = 0;
    std::exclusive_scan(first, first + values.size(), first, std::int64_t{0});
  }
}

std::int64_t counts_to_offsets(Queue& queue, View<std::int64_t> values) {
  enqueue_counts_to_offsets(queue, values);
  return read_count(queue, values.data() + values.size() - 1);
}

}  // namespace rondo::detail
