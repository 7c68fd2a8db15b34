#include "solver/progress_callback.hpp"

#include <exception>
#include <utility>

#include "runtime/stream.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

constexpr double kSecondsBetweenCallbacks = 0.01;

}  // namespace

// The solve watches a `Progress` of its own, as the user's flag is not ours to set.
void with_callback(Progress*& progress, const std::function<void()>& solve) {
  if (progress == nullptr || !progress->callback) return solve();
  Progress& users = *progress;
  std::atomic<int> stop = 0;
  Progress own{.stop = &stop};
  const Scoped watched(progress, &own);
  std::exception_ptr thrown;
  Clock::time_point last_call;
  bool is_calling = false;  // A wait within the callback comes here too.

  const auto pass_on = [&] {
    users.iterations = own.iterations.load();
    users.relative_residual = own.relative_residual.load();
    if (users.stop != nullptr && *users.stop != 0) stop = 1;
  };
  const auto call = [&] {
    pass_on();
    if (stop != 0 || is_calling || seconds_since(last_call) < kSecondsBetweenCallbacks) return;
    const Scoped calling(is_calling, true);
    try {
      if (users.callback(own.iterations, own.relative_residual)) stop = 1;
    } catch (...) {
      thrown = std::current_exception();
      stop = 1;
    }
    last_call = Clock::now();
  };
  call();
  const Watch watch([&](std::string_view, double) { call(); });
  solve();
  pass_on();
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace rondo::detail
