#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "results.hpp"
#include "rondo/comm/team.hpp"

namespace rondo::app {

class TimedTransport;

/// `--profile`: each device reads its own clock around every exchange, in whatever loop it runs.
/// Calls are collective, and do nothing unless it is `enabled`.
class Profiler {
 public:
  /// Before any solver is made, as graphs record the readings.
  Profiler(Team& team, bool enabled);

  void start();
  /// Splits the solve since `start`, and warns of what the readings cost it. Rounds that were
  /// solved together share its time, and the first has its traffic.
  void finish(Results& results);

 private:
  Team& team_;
  bool enabled_;
  std::vector<std::shared_ptr<TimedTransport>> transports_;  ///< None for a team of one.
};

}  // namespace rondo::app
