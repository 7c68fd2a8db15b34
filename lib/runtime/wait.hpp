#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

#include "rondo/runtime/pulse.hpp"

namespace rondo {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

namespace detail {

/// Called between the polls of a wait, with what is waited for and for how many seconds, and now
/// and then from `pulse`. It does the thread's other duties, and throws to give up.
using Watcher = std::function<void(std::string_view what, double seconds)>;

/// Makes `watcher` one of this thread's watchers for the life of the object.
class Watch {
 public:
  /// `given_up` is called when any watcher ends a wait, before the thread unwinds.
  explicit Watch(Watcher watcher, std::function<void()> given_up = nullptr);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

 private:
  friend void wait_until(std::string_view what, const std::function<bool()>& done);
  friend void pulse(std::string_view what);

  static void consult_all(std::string_view what, double seconds);

  Watcher watcher_;
  std::function<void()> given_up_;
  const Watch* outer_;
};

/// Every wait of the host goes through here. It yields, because workers may share a core.
void wait_until(std::string_view what, const std::function<bool()>& done);

/// Counts a step that this process has taken: a pulse, the start of a wait, or news from a device.
void note_step();
std::uint64_t steps_taken();

/// Keeps this thread's wait from napping for a while, as others depend on its watchers.
void stay_awake();

}  // namespace detail
}  // namespace rondo
