#include "runtime/copy_threads.hpp"

#include <sched.h>

#include <algorithm>
#include <cstring>

#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

constexpr std::size_t kPiece = std::size_t{256} << 10;
// On an H100, fourteen were only 5% faster.
constexpr std::size_t kMostThreads = 8;

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

void CopyThreads::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  const std::size_t pieces = (bytes + kPiece - 1) / kPiece;
  while (helpers_.size() + 1 < std::min({pieces, usable_cores(), kMostThreads})) {
    helpers_.emplace_back([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        wait_until("memory to copy", [&] { return copy_a_piece() || stop.stop_requested(); });
      }
    });
  }
  to_ = to;
  from_ = from;
  bytes_ = bytes;
  unfinished_ = pieces;
  untaken_ = pieces;
  while (unfinished_ > 0) {
    if (!copy_a_piece()) std::this_thread::yield();
  }
}

bool CopyThreads::copy_a_piece() {
  std::size_t left = untaken_;
  do {
    if (left == 0) return false;
  } while (!untaken_.compare_exchange_weak(left, left - 1));
  const std::size_t at = (left - 1) * kPiece;
  std::memcpy(to_ + at, from_ + at, std::min(kPiece, bytes_ - at));
  --unfinished_;
  return true;
}

}  // namespace rondo::detail
