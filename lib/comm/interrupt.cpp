#include "rondo/runtime/interrupt.hpp"

#include <exception>

#include "comm/worker_pool.hpp"
#include "runtime/wait.hpp"

namespace rondo {

void interruptibly(const std::function<bool()>& should_stop, const std::function<void()>& work) {
  // Any other wait may have left a message half delivered.
  const detail::Watch watch([&](std::string_view what, double) {
    if (what == detail::kOwnWork && std::uncaught_exceptions() == 0 && should_stop())
      throw Error(ErrorKind::failure, detail::kStoppedBySignal);
  });
  work();
}

}  // namespace rondo
