#include "comm/shared_memory.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {
namespace {

struct Segment {
  int id = -1;
  std::size_t bytes = 0;
};

[[noreturn]] void refuse_segment(std::size_t bytes) {
  fail(ErrorKind::out_of_memory,
       "the ranks of a GPU cannot share {} bytes of host memory ({}); name a count of devices to "
       "keep them apart",
       bytes, std::strerror(errno));
}

}  // namespace

// System V's, as /dev/shm is tiny in containers. Linux lets a removed segment be attached for as
// long as any process has it.
SharedMemory::SharedMemory(HostComm& ranks, int owner, std::size_t bytes) {
  const auto attach = [&](const Segment& segment) {
    void* const memory = shmat(segment.id, nullptr, 0);
    if (ranks.id() == owner) shmctl(segment.id, IPC_RMID, nullptr);
    if (reinterpret_cast<std::intptr_t>(memory) == -1) refuse_segment(segment.bytes);
    memory_.reset(memory, shmdt);
    bytes_ = segment.bytes;
  };
  Segment mine;
  if (ranks.id() == owner) {
    mine.bytes = std::max<std::size_t>(bytes, 1);
    mine.id = shmget(IPC_PRIVATE, mine.bytes, SHM_R | SHM_W);
    if (mine.id < 0) refuse_segment(bytes);
    attach(mine);
  }
  const Segment owners = ranks.all_gather(mine)[owner];
  if (ranks.id() != owner) attach(owners);
  ranks.barrier();
}

void SharedMemory::touch([[maybe_unused]] const void* part,
                         [[maybe_unused]] std::size_t bytes) const {
#ifdef MADV_POPULATE_READ
  const std::size_t offset = static_cast<const char*>(part) - as<char>();
  const std::size_t into_page = offset % getpagesize();
  madvise(as<char>() + offset - into_page, into_page + bytes, MADV_POPULATE_READ);
#endif
}

void SharedMemory::page_lock(Device gpu) {
  if (!gpu.is_gpu() || std::exchange(is_lock_tried_, true)) return;
  const DeviceGuard guard(gpu);
  if (!register_host_memory(memory_.get(), bytes_)) return;
  memory_ = {memory_.get(), [gpu, attached = memory_](void* memory) {
               const DeviceGuard again(gpu);
               unregister_host_memory(memory);
             }};
}

}  // namespace rondo::detail
