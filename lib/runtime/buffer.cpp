#include "rondo/runtime/buffer.hpp"

#include <cstdlib>
#include <cstring>
#include <limits>

#include "runtime/fail.hpp"
#include "runtime/stream.hpp"

namespace rondo::detail {
namespace {

// With all bits set a double is NaN and an index is -1, so that a read of fresh memory shows.
constexpr int kPoison = 0xFF;

bool poisoning() {
  static const bool on = std::getenv("RONDO_POISON") != nullptr;
  return on;
}

std::size_t bytes_of(std::size_t count, std::size_t element_bytes) {
  if (count > std::numeric_limits<std::ptrdiff_t>::max() / element_bytes) {
    fail(ErrorKind::out_of_memory, "no machine holds {} elements of {} bytes", count,
         element_bytes);
  }
  return count * element_bytes;
}

DeviceMemory take(Stream& stream, std::size_t bytes) {
  QueueStats& stats = *stream.stats;
  const std::size_t held = stats.bytes;
  void* const memory = held + bytes <= stats.limit ? stream.allocate(bytes) : nullptr;
  if (memory == nullptr) {
    constexpr double kMebibyte = 1 << 20;
    const auto free = std::min(stream.free_memory(), stats.limit - std::min(stats.limit, held));
    fail(ErrorKind::out_of_memory,
         "out of memory on {}: needed {} bytes ({:.1f} MiB) more, with {:.1f} MiB held and {:.1f} "
         "MiB free; use more devices or a smaller problem",
         stream.device.is_gpu() ? fmt::format("GPU {}", stream.device.ordinal) : "the host", bytes,
         bytes / kMebibyte, held / kMebibyte, free / kMebibyte);
  }
  ++stats.allocations;
  stats.peak = std::max<std::size_t>(stats.peak, stats.bytes += bytes);
  return DeviceMemory(memory, {stream.shared_from_this(), bytes});
}

/// A block that is far too large would be missed by a later buffer that needs it.
DeviceMemory take_spare(Recording& recording, std::size_t bytes) {
  const auto fit = recording.spare.lower_bound(bytes);
  if (fit == recording.spare.end() || fit->first / 4 > bytes) return nullptr;
  return std::move(recording.spare.extract(fit).mapped());
}

}  // namespace

void Release::operator()(void* memory) const noexcept {
  if (stream->recording != nullptr) {  // What was just recorded may use it.
    if (stream->lends_scratch) {
      stream->recording->spare.emplace(bytes, DeviceMemory(memory, *this));
    } else {
      stream->recording->kept.emplace_back(memory, *this);
    }
    return;
  }
  stream->stats->bytes -= bytes;
  stream->release(memory);
}

DeviceMemory allocate(Queue& queue, std::size_t count, std::size_t element_bytes) {
  Stream& stream = *stream_of(queue);
  if (!stream.lends_scratch) refuse_in_recording(stream, "allocating a Buffer");
  if (count == 0) return nullptr;
  const std::size_t bytes = bytes_of(count, element_bytes);
  DeviceMemory memory =
      stream.recording != nullptr ? take_spare(*stream.recording, bytes) : nullptr;
  if (!memory) memory = take(stream, bytes);
  if (poisoning()) stream.fill(memory.get(), kPoison, bytes);
  return memory;
}

void* allocate_for_graph(Stream& stream, std::size_t bytes) {
  return stream.recording->kept.emplace_back(take(stream, std::max<std::size_t>(bytes, 1))).get();
}

std::shared_ptr<void> allocate_pinned(Queue& queue, std::size_t count, std::size_t element_bytes) {
  Stream& stream = *stream_of(queue);
  refuse_in_recording(stream, "allocating a Pinned");
  if (count == 0) return nullptr;
  const std::size_t bytes = bytes_of(count, element_bytes);
  std::shared_ptr<void> memory = stream.allocate_pinned(bytes);
  std::memset(memory.get(), 0, bytes);
  return memory;
}

}  // namespace rondo::detail
