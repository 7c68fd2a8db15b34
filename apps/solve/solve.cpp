// `rondo solve`: a job, from its first round to its report, however it ends.

#include <cmath>

#include "commands.hpp"
#include "driver.hpp"
#include "publish.hpp"
#include "signals.hpp"

namespace rondo::app {
namespace {

/// After an error, `fastest` holds the rounds that finished.
void run_repeatedly(Team& team, const Job& job, State* state, Results& fastest) {
  const auto cost = [](const Results& results) {
    const Seconds seconds = totals_of(results).seconds;
    return seconds.setup + seconds.solve;
  };
  Driver driver(team, job, state);
  driver.run(true, fastest);
  for (int again = 1; again < job.whole.repeat && !headline(fastest).stopped(); ++again) {
    Results results;
    driver.run(false, results);
    if (cost(results) >= cost(fastest) && !headline(results).stopped()) continue;
    for (std::size_t k = 0; k < results.size(); ++k) {
      results[k].read_seconds = fastest[k].read_seconds;
      results[k].report.seconds.upload = fastest[k].report.seconds.upload;
    }
    fastest = std::move(results);
  }
}

void publish_rounds(Team& team, const Settings& whole, const Results& results) {
  const Unstoppable until_written(team);
  team.run([&](Worker& worker) {
    if (worker.id() != 0) return;
    if (!whole.history.empty()) io::write_text(whole.history, history_csv(results));
    if (whole.json != "-") return;  // The summary has the warnings.
    for (const std::string& warning : warnings_of(results))
      std::fprintf(stderr, "rondo: %s\n", warning.c_str());
  });
  publish(team, whole.json, results);
}

/// A round that was stopped before its first iteration has no x, and so no residual.
RoundResult stopped_early(const Team& team, const Results& before) {
  RoundResult round{{.status = Status::stopped,
                     .relative_residual = NAN,
                     .scaled_residual = NAN,
                     .loop = team.info().loop}};
  if (before.empty()) return round;
  round.report.rows = before.back().report.rows;
  round.report.nonzeros = before.back().report.nonzeros;
  round.rhs = before.back().rhs;
  round.layout = before.back().layout;
  return round;
}

}  // namespace

ExitStatus run_solve(Team& team, const Job& job) {
  Results results;
  std::optional<State> state;
  try {
    if (!job.whole.state.empty()) state.emplace(team, job);
    run_repeatedly(team, job, state ? &*state : nullptr, results);
  } catch (const Error& error) {
    if (core_of(team).pool().broken()) throw;
    if (is_stop(error)) {
      results.push_back(stopped_early(team, results));
    } else {
      if (results.empty()) throw;
      results.back().error = error.what();
      publish_rounds(team, job.whole, results);
      throw;
    }
  }
  publish_rounds(team, job.whole, results);
  const RoundResult& round = headline(results);
  return round.stopped() ? kStopped : round.failed() ? kNotConverged : kSuccess;
}

}  // namespace rondo::app
