#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <rondo/comm/team.hpp>

#include "instance.hpp"
#include "search/start.hpp"

namespace rondo::route {

struct SearchOptions {
  std::optional<double> seconds;       ///< At least one of these two limits is set.
  std::optional<std::int64_t> rounds;  ///< With it, the clock steers nothing but an early end.
  std::uint64_t seed = 1;
  int population = 0;  ///< Solutions of each worker. 0: what suits the backend.
};

/// The best solution so far, which all workers share, and one worker's account of its search.
struct Outcome {
  Routes routes;
  std::int64_t cost = 0;
  bool stopped = false;
  int population = 0;
  std::int64_t rounds = 0;
  std::int64_t steps = 0;  ///< Of one solution.
  std::int64_t moves = 0;  ///< Trips of the descent's loop.
  std::int64_t graph_updates = 0;
  std::int64_t graph_instantiations = 0;
  double annealing_seconds = 0;
  double descent_seconds = 0;
};

/// How a search sees the world. Every worker calls these.
struct SearchHooks {
  std::function<double()> seconds;  ///< Since the program started.
  std::function<bool()> is_interrupted;
  std::function<void(const Outcome&)> after_round;
};

/// Collective.
Outcome search(Worker& worker, const Instance& instance, const Start& start,
               const SearchOptions& options, const SearchHooks& world);

}  // namespace rondo::route
