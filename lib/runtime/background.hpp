#pragma once

#include <pthread.h>

#include <future>
#include <thread>
#include <utility>

#include "runtime/wait.hpp"

namespace rondo::detail {

/// Tells whether a thread has run.
class CpuUse {
 public:
  explicit CpuUse(pthread_t thread) { known_ = pthread_getcpuclockid(thread, &clock_) == 0; }

  /// Since the last call.
  bool has_risen() {
    timespec now{};
    if (!known_ || clock_gettime(clock_, &now) != 0) return false;
    const std::pair used(now.tv_sec, now.tv_nsec);
    return std::exchange(used_, used) != used;
  }

 private:
  clockid_t clock_{};
  bool known_;
  std::pair<time_t, long> used_;
};

/// For a long call that cannot `pulse`, such as another library's. It runs on a thread of its own,
/// and counts as healthy while that thread runs. If the wait is given up the call is left running,
/// so `work` must own all that it uses. It may call MPI only under `MPI_THREAD_MULTIPLE`.
template <class Work>
std::invoke_result_t<Work> run_in_background(std::string_view what, Work work) {
  std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
  auto result = task.get_future();
  std::thread thread(std::move(task));
  CpuUse use(thread.native_handle());
  thread.detach();
  wait_until(what, [&] {
    if (use.has_risen()) note_step();
    return result.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready;
  });
  return result.get();
}

}  // namespace rondo::detail
