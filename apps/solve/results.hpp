#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rondo/solver.hpp"
#include "settings.hpp"

namespace rondo::app {

struct Layout : Distribution {
  Partitioning partition = Partitioning::rows;
  bool is_renumbered = false;
};

struct Traffic {
  std::int64_t exchanges;  ///< Of halos, as are the messages and bytes.
  std::int64_t messages;
  std::int64_t bytes;
  std::int64_t reductions;
};

/// A solve's seconds, and the most that a worker sent.
struct Profile {
  double compute = 0;
  double halo = 0;
  double reduction = 0;
  Traffic traffic{};
};

struct RoundResult {
  Report report;
  double read_seconds = 0;
  std::string rhs;
  bool is_timing = false;  ///< It had `--fixed-iters`.
  Layout layout;
  std::optional<Profile> profile;
  std::string error;  ///< That ended the job after this round.

  [[nodiscard]] bool stopped() const { return report.status == Status::stopped; }
  [[nodiscard]] bool failed() const {
    return report.status != (is_timing ? Status::max_iterations : Status::converged) &&
           !report.converged();
  }
};

using Results = std::vector<RoundResult>;

/// The first round that was stopped, else the first that failed, else the last.
const RoundResult& headline(const Results& results);

std::string json_report(const TeamInfo& team, const Results& results);
std::string summary(const TeamInfo& team, const Results& results);
std::string history_csv(const Results& results);

/// The warnings of all rounds. Where there are several rounds, each names the first that gave it.
std::vector<std::string> warnings_of(const Results& results);

/// Workers as a ring. The times are for one value, and the rate is what each worker sends.
struct Links {
  bool halo = false;
  double all_reduce_seconds = 0;
  double all_gather_seconds = 0;
  double halo_seconds = 0;
  double halo_bytes_per_second = 0;
};

struct InfoResult {
  std::vector<std::string> devices;  ///< A line for each worker.
  std::string host_access;
  bool all_reduce = false;
  bool all_gather = false;
  std::optional<Links> links;
};

std::string json_report(const TeamInfo& team, const InfoResult& info);
std::string summary(const TeamInfo& team, const InfoResult& info);

/// Of all rounds.
struct Totals {
  double read = 0;
  Seconds seconds;
  std::optional<Profile> profile;
};
Totals totals_of(const Results& results);

}  // namespace rondo::app
