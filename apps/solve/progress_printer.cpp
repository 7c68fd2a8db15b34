#include "progress_printer.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>

#include "runtime/wait.hpp"

namespace rondo::app {

ProgressPrinter::ProgressPrinter(Progress& progress, bool enabled) : progress_(progress) {
  if (enabled) thread_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
}

void ProgressPrinter::start_round(int number) {
  progress_.iterations = 0;
  round_ = number;
}

void ProgressPrinter::tick(const std::stop_token& stop) const {
  // Often at first, then seldom enough for a batch job's log.
  const auto interval = [](double elapsed) {
    return std::chrono::duration<double>(std::clamp(elapsed / 5, 2.0, 60.0));
  };
  const auto start = Clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  while (!alarm.wait_for(lock, stop, interval(seconds_since(start)),
                         [&] { return stop.stop_requested(); })) {
    const std::int64_t iterations = progress_.iterations;
    const double residual = progress_.relative_residual;
    fmt::print(stderr, "rondo: {:.0f} s, {}{}\n", seconds_since(start),
               round_ == 0 ? "reading" : fmt::format("round {}", round_.load()),
               iterations == 0
                   ? ""
                   : fmt::format(", iteration {}, residual {:.2e}", iterations, residual));
  }
}

}  // namespace rondo::app
