#include "runtime/wait.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

namespace rondo::detail {
namespace {

thread_local const Watch* innermost = nullptr;
thread_local Clock::time_point last_pulse;
thread_local Clock::time_point last_needed;
std::atomic<std::uint64_t> steps = 0;

constexpr double kSecondsBetweenPulses = 0.005;

// A nap lasts some 70 us in practice: under 1% of a wait that has come this far.
constexpr double kSecondsBeforeNapping = 0.01;
constexpr std::chrono::microseconds kNap{20};

}  // namespace

Watch::Watch(Watcher watcher, std::function<void()> given_up)
    : watcher_(std::move(watcher)),
      given_up_(std::move(given_up)),
      outer_(std::exchange(innermost, this)) {}

Watch::~Watch() { innermost = outer_; }

void Watch::consult_all(std::string_view what, double seconds) {
  try {
    for (const Watch* watch = innermost; watch != nullptr; watch = watch->outer_) {
      watch->watcher_(what, seconds);
    }
  } catch (...) {
    for (const Watch* watch = innermost; watch != nullptr; watch = watch->outer_) {
      if (watch->given_up_) watch->given_up_();
    }
    throw;
  }
}

void note_step() { steps.fetch_add(1, std::memory_order_relaxed); }

std::uint64_t steps_taken() { return steps.load(std::memory_order_relaxed); }

void stay_awake() { last_needed = Clock::now(); }

void pulse(std::string_view what) {
  if (seconds_since(last_pulse) < kSecondsBetweenPulses) return;
  last_pulse = Clock::now();
  note_step();
  Watch::consult_all(what, 0);
}

void wait_until(std::string_view what, const std::function<bool()>& done) {
  pulse(what);
  const auto start = Clock::now();
  while (!done()) {
    const double seconds = seconds_since(start);
    Watch::consult_all(what, seconds);
    if (std::min(seconds, seconds_since(last_needed)) < kSecondsBeforeNapping) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(kNap);
    }
  }
}

}  // namespace rondo::detail
