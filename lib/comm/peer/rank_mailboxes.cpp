#include "comm/peer/rank_mailboxes.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "comm/gpu_transports.hpp"
#include "runtime/cuda/check.hpp"
#include "runtime/gpu.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {

std::shared_ptr<RankMailboxes> make_rank_mailboxes() { return std::make_shared<RankMailboxes>(); }

RankMailboxes::RankMailboxes() {
  static const auto left_open = std::make_shared<LeftOpen>();
  left_open_ = left_open;
}

RankMailboxes::~RankMailboxes() {
  constexpr double kClosingPatience = 1;
  for (const auto& [device, box, importer] : imported_) {
    const DeviceGuard guard(device);
    const int closed = 1;
    succeeds(cudaMemcpy(&box->closed[importer], &closed, sizeof closed, cudaMemcpyDefault));
    succeeds(cudaIpcCloseMemHandle(box));
  }
  const auto start = Clock::now();
  while (std::erase_if(owned_, free_if_closed), !owned_.empty()) {
    if (seconds_since(start) > kClosingPatience) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const std::lock_guard lock(left_open_->mutex);
  std::erase_if(left_open_->boxes, free_if_closed);
  left_open_->boxes.insert(left_open_->boxes.end(), owned_.begin(), owned_.end());
}

// From cudaMalloc: a pool's memory is neither open to peers nor can it be exported.
peer::Mailbox* RankMailboxes::allocate(Queue& queue, std::size_t bytes,
                                       std::vector<int> importers) {
  void* memory = nullptr;
  RONDO_CUDA(cudaMalloc, &memory, bytes);
  auto* const box = static_cast<peer::Mailbox*>(memory);
  {
    const std::lock_guard lock(mutex_);
    owned_.push_back({queue.device(), box, std::move(importers)});
  }
  queue.zero(View(static_cast<std::byte*>(memory), bytes));
  queue.synchronize();
  return box;
}

peer::Mailbox* RankMailboxes::import(Device device, const cudaIpcMemHandle_t& handle,
                                     int importer) {
  void* memory = nullptr;
  RONDO_CUDA(cudaIpcOpenMemHandle, &memory, handle, cudaIpcMemLazyEnablePeerAccess);
  const std::lock_guard lock(mutex_);
  return imported_.emplace_back(Imported{device, static_cast<peer::Mailbox*>(memory), importer})
      .box;
}

/// A GPU that has failed tells nothing, and has nothing to free.
bool RankMailboxes::free_if_closed(const Owned& owned) {
  const DeviceGuard guard(owned.device);
  std::array<int, peer::kMostWorkers> closed{};
  if (!owned.importers.empty() &&
      succeeds(cudaMemcpy(closed.data(), owned.box->closed, sizeof closed, cudaMemcpyDefault)) &&
      std::ranges::any_of(owned.importers, [&](int worker) { return closed.at(worker) == 0; })) {
    return false;
  }
  succeeds(cudaFree(owned.box));
  return true;
}

}  // namespace rondo::detail
