#pragma once

#include <atomic>
#include <thread>

#include "rondo/solver/report.hpp"

namespace rondo::app {

/// Tells standard error how far a long run is, from a thread of its own.
class ProgressPrinter {
 public:
  /// Only the printer that is `enabled` prints.
  ProgressPrinter(Progress& progress, bool enabled);

  void start_round(int number);

 private:
  void tick(const std::stop_token& stop) const;

  Progress& progress_;
  std::atomic<int> round_ = 0;
  std::jthread thread_;
};

}  // namespace rondo::app
