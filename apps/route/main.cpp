#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <rondo/runtime/error.hpp>

#include "comm/mpi_link.hpp"
#include "command_line.hpp"
#include "file_list.hpp"
#include "files/results.hpp"
#include "files/tsplib.hpp"
#include "launcher.hpp"

namespace rondo::route {
namespace {

enum ExitStatus { kSuccess = 0, kFailed = 1, kBadInput = 2, kStopped = 4 };

const auto kProgramStart = std::chrono::steady_clock::now();
std::atomic<bool> interrupted = false;

double seconds_so_far() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - kProgramStart).count();
}

void stop_on(int signal) {
  std::signal(signal, [](int) { interrupted = true; });
  sigset_t one;  // A parent may have left it blocked.
  sigemptyset(&one);
  sigaddset(&one, signal);
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
}

int tell_of(const std::exception& error, bool aloud) {
  if (aloud) std::fprintf(stderr, "rondo-route: %s\n", error.what());
  const auto* const known = dynamic_cast<const Error*>(&error);
  return known != nullptr && known->kind() == ErrorKind::invalid_input ? kBadInput : kFailed;
}

void show_progress(const Outcome& outcome) {
  fmt::print(stderr, "{:7.1f} s  round {:6}  cost {}  routes {}\n", seconds_so_far(),
             outcome.rounds, outcome.cost, outcome.routes.size());
}

/// Finds what would spoil the results before any time is spent on them.
void check_outputs(const Command& command, const Instance& instance) {
  if (!command.plot.empty() && instance.points.empty()) {
    throw Error(ErrorKind::invalid_input,
                fmt::format("--plot needs coordinates, and {} has none", command.file));
  }
  using enum app::FileList::Use;
  app::FileList files;
  files.add(command.file, source, "the instance");
  for (const auto& [path, role] : {std::pair{command.output, "the solution"},
                                   {command.json, "the report"},
                                   {command.plot, "the plot"}}) {
    if (path != "-") files.add(path, report, role);
  }
  files.check_writable();
}

void write_results(const Command& command, const Instance& instance, const Outcome& outcome,
                   const TeamInfo& team) {
  try {
    if (!command.output.empty()) write_result(command.output, solution_text(outcome));
  } catch (const Error&) {
    fmt::print(stderr, "{}", solution_text(outcome));  // So that the search is not lost.
    throw;
  }
  if (!command.json.empty()) {
    write_result(command.json, report_json(instance, outcome, team, seconds_so_far()));
  }
  if (!command.plot.empty()) write_result(command.plot, plot_svg(instance, outcome));
}

/// All that can fail is within `Team::run`, so that every rank ends with the same status.
int solve(Team& team, const Command& command) {
  Instance instance;
  std::optional<Start> start;
  team.run([&](Worker& worker) {
    if (worker.local_id() != 0) return;
    instance = read_instance(command.file, command.scale);
    if (worker.id() == 0) check_outputs(command, instance);
    start.emplace(instance);
  });

  stop_on(SIGUSR1);  // Again, as some builds of MPI replace its handler when they start.
  // Until now there was no solution to lose.
  stop_on(SIGINT);
  stop_on(SIGTERM);

  const TeamInfo& info = team.info();
  if (team.rank() == 0) {
    for (const std::string& warning : info.warnings)
      fmt::print(stderr, "rondo-route: {}\n", warning);
    fmt::print(stderr, "{}: {} nodes, {} backend, team of {}\n", instance.name, instance.nodes,
               to_string(info.backend), info.workers);
  }
  bool stopped = false;
  team.run([&](Worker& worker) {
    double next_line = 0;
    const auto after_round = [&](const Outcome& so_far) {
      if (worker.id() != 0 || seconds_so_far() < next_line) return;
      show_progress(so_far);
      next_line = seconds_so_far() + 1;
    };
    const Outcome outcome =
        search(worker, instance, *start, command.search,
               {seconds_so_far, [] { return interrupted.load(); }, after_round});
    if (worker.local_id() == 0) stopped = outcome.stopped;
    if (worker.id() != 0) return;
    show_progress(outcome);
    if (stopped) fmt::print(stderr, "rondo-route: stopped by a signal\n");
    write_results(command, instance, outcome, info);
  });
  return stopped ? kStopped : kSuccess;
}

int run(const Command& command) {
  stop_on(SIGUSR1);
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, and the solution is shown.
  app::prepare_for_mpi();
  detail::start_mpi();
  Team team = app::launch_team(command.team, false);
  try {
    return solve(team, command);
  } catch (const Error& error) {
    return tell_of(error, team.rank() == 0);
  }
}

}  // namespace
}  // namespace rondo::route

int main(int argc, char** argv) try {
  using namespace rondo::route;
  const Command command = parse_command_line(argc, argv);
  if (command.text.empty()) return run(command);
  write_result("-", command.text);
} catch (const std::exception& error) {
  return rondo::route::tell_of(error, true);
}
