// The results as people read them.

#include <fmt/core.h>

#include <algorithm>

#include "precond/direct/analysis.hpp"
#include "results.hpp"

namespace rondo::app {
namespace {

std::string counted(std::int64_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string duration(double seconds) {
  return seconds < 1 ? fmt::format("{:.3g} ms", 1e3 * seconds) : fmt::format("{:.2f} s", seconds);
}

std::string workers_text(const TeamInfo& team) {
  return fmt::format("{} in {} on {}", counted(team.workers, "worker"), counted(team.ranks, "rank"),
                     team.gpus > 0 ? fmt::format("{} x {}", team.gpus, team.gpu_name) : "the host");
}

}  // namespace

const RoundResult& headline(const Results& results) {
  const auto stopped = std::ranges::find_if(results, &RoundResult::stopped);
  if (stopped != results.end()) return *stopped;
  const auto failed = std::ranges::find_if(results, &RoundResult::failed);
  return failed != results.end() ? *failed : results.back();
}

Totals totals_of(const Results& results) {
  Totals totals;
  for (const RoundResult& round : results) {
    totals.read += round.read_seconds;
    totals.seconds.upload += round.report.seconds.upload;
    totals.seconds.setup += round.report.seconds.setup;
    totals.seconds.solve += round.report.seconds.solve;
    if (!round.profile) continue;
    Profile& all = totals.profile ? *totals.profile : totals.profile.emplace();
    all.compute += round.profile->compute;
    all.halo += round.profile->halo;
    all.reduction += round.profile->reduction;
    all.traffic.exchanges += round.profile->traffic.exchanges;
    all.traffic.messages += round.profile->traffic.messages;
    all.traffic.bytes += round.profile->traffic.bytes;
    all.traffic.reductions += round.profile->traffic.reductions;
  }
  return totals;
}

std::vector<std::string> warnings_of(const Results& results) {
  constexpr std::size_t kMost = 20;
  std::vector<std::string> seen;
  std::vector<std::string> warnings;
  const RoundResult& chief = headline(results);
  for (int number = 1; const RoundResult& round : results) {
    for (const std::string& warning : round.report.warnings) {
      if (std::ranges::count(seen, warning) > 0 || (seen.size() >= kMost && &round != &chief))
        continue;
      seen.push_back(warning);
      warnings.push_back(results.size() > 1 ? fmt::format("Round {}: {}", number, warning)
                                            : warning);
    }
    ++number;
  }
  return warnings;
}

std::string summary(const TeamInfo& team, const Results& results) {
  const RoundResult& round = headline(results);
  const Report& report = round.report;
  if (report.attempts.empty()) return fmt::format("stopped before round {}\n", results.size());
  const auto [read, seconds, profile] = totals_of(results);
  std::string text;
  if (const std::string& error = results.back().error; !error.empty())
    text = fmt::format("failed after round {}: {}\n", results.size(), error);
  text += fmt::format("{} after {}, relative residual {:.2e}\n", to_string(report.status),
                      counted(report.iterations, "iteration"), report.relative_residual);
  if (results.size() > 1) {
    std::int64_t iterations = 0;
    for (const RoundResult& one : results) iterations += one.report.iterations;
    text += fmt::format("  rounds   that is round {} of {}; {} failed; {} in all\n",
                        &round - results.data() + 1, results.size(),
                        std::ranges::count_if(results, &RoundResult::failed),
                        counted(iterations, "iteration"));
  }
  text += fmt::format("  system   {}, {}{}; right-hand side {}\n", counted(report.rows, "row"),
                      counted(report.nonzeros, "nonzero"), report.transposed ? ", transposed" : "",
                      round.rhs);
  text += fmt::format("  solver   {}, preconditioner {}\n", to_string(report.method),
                      to_string(report.preconditioner));
  if (report.condition_estimate)
    text += fmt::format("  matrix   condition number {:.0e} or more\n", *report.condition_estimate);
  if (report.amg) {
    text += fmt::format("  amg      {}, operator complexity {:.2f}\n",
                        counted(std::ssize(report.amg->levels), "level"),
                        report.amg->operator_complexity);
  }
  text += fmt::format("  ran as   {}; transport {}, loop {}\n", workers_text(team),
                      to_string(team.transport), to_string(report.loop));
  if (const Layout& layout = round.layout; team.workers > 1) {
    text +=
        fmt::format("  spread   partition {}{}; halo size {}, imbalance {:.2f}\n",
                    kPartitionings.at(static_cast<std::size_t>(layout.partition)),
                    layout.is_renumbered ? ", renumbered" : "", layout.halo_size, layout.imbalance);
  }
  text += fmt::format("  time     read {}, upload {}, set-up {}, solve {}\n", duration(read),
                      duration(seconds.upload), duration(seconds.setup), duration(seconds.solve));
  if (profile) {
    text +=
        fmt::format("  profile  compute {}, halo {}, reduction {}\n", duration(profile->compute),
                    duration(profile->halo), duration(profile->reduction));
  }
  for (const std::string& warning : warnings_of(results))
    text += fmt::format("  warning  {}\n", warning);
  return text;
}

std::string history_csv(const Results& results) {
  std::string text = "round,iteration,relative_residual\n";
  for (int number = 1; const RoundResult& round : results) {
    for (std::int64_t iteration = 1; const double residual : round.report.history) {
      text += fmt::format("{},{},{}\n", number, iteration++, residual);
    }
    ++number;
  }
  return text;
}

std::string summary(const TeamInfo& team, const InfoResult& info) {
  std::string text = fmt::format("{}, on {}\n", workers_text(team), counted(team.nodes, "node"));
  for (const std::string& device : info.devices) text += fmt::format("  {}\n", device);
  const auto verdict = [](bool passed) { return passed ? "right" : "WRONG"; };
  text += fmt::format(
      "backend      {}: {}\ntransport    {}: {}\nloop         {}: {}\nhost memory  {}\n"
      "reductions   by all-reduce {}, by all-gather {}\n",
      to_string(team.backend), team.backend_reason, to_string(team.transport),
      team.transport_reason, to_string(team.loop), team.loop_reason, info.host_access,
      verdict(info.all_reduce), verdict(info.all_gather));
  text += detail::has_direct() ? fmt::format("direct       by MUMPS {}\n", detail::mumps_version())
                               : "direct       none: Rondo was built without MUMPS\n";
  if (const auto& links = info.links) {
    text += fmt::format(
        "halos        {}; {:.3g} GB/s from each worker\n"
        "latency      halo {:.1f} us, all-reduce {:.1f} us, all-gather {:.1f} us\n",
        verdict(links->halo), 1e-9 * links->halo_bytes_per_second, 1e6 * links->halo_seconds,
        1e6 * links->all_reduce_seconds, 1e6 * links->all_gather_seconds);
  }
  return text;
}

}  // namespace rondo::app
