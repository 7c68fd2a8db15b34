#include <fmt/core.h>
#include <mpi.h>

#include <cstdio>
#include <exception>
#include <functional>
#include <optional>

#include "comm/rank_groups.hpp"
#include "command_line.hpp"
#include "commands.hpp"
#include "job_files.hpp"
#include "launcher.hpp"
#include "signals.hpp"
#include "watchdog.hpp"

namespace rondo::app {
namespace {

/// The options and the config. They are read before MPI starts, as its start has a timeout too.
struct Invocation {
  Invocation(int argc, char** argv) {
    try {
      command = parse_command_line(argc, argv);
    } catch (...) {
      command.job.whole.json = report_named_by(argc, argv);
      error = std::current_exception();
    }
  }

  /// Throws on every rank if they are bad on any.
  void agree() const {
    detail::WorkerPool(MPI_COMM_WORLD, 1).run([&](HostComm&) {
      if (error) std::rethrow_exception(error);
    });
  }

  Command command;
  std::exception_ptr error;
};

/// One rank tells of an error that all have. A rank that is alone with it cannot count on that.
int tell_of(const Error& error, int rank, bool is_broken) {
  const auto* const shared = dynamic_cast<const detail::WorkerError*>(&error);
  const int status = is_stop(error)                             ? kStopped
                     : error.kind() == ErrorKind::invalid_input ? kBadInput
                                                                : kFailed;
  if (rank != 0 && (shared == nullptr || shared->agreed())) return status;
  const std::string_view message = error.what();
  const bool lacks_origin = status == kFailed && error.kind() != ErrorKind::unavailable &&
                            shared != nullptr && !message.starts_with(shared->origin());
  fmt::print(stderr, "rondo: {}{}\n", lacks_origin ? shared->origin() + ": " : "", message);
  if (is_broken) MPI_Abort(MPI_COMM_WORLD, status);
  return status;
}

/// Runs `work`, and turns an error into a message and a status.
int status_of(const std::function<int()>& work, const std::function<bool()>& is_broken = nullptr) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    return work();
  } catch (const Error& error) {
    const auto* const shared = dynamic_cast<const detail::WorkerError*>(&error);
    return tell_of(error, rank, is_broken ? is_broken() : shared != nullptr && !shared->agreed());
  } catch (const std::exception& error) {
    return tell_of(Error(ErrorKind::failure, error.what()), 0, true);
  }
}

int run_on(Team& team, const Command& command, Watchdog& watchdog) {
  return status_of(
      [&] {
        for (const std::string& warning : team.info().warnings) {
          if (team.rank() == 0) fmt::print(stderr, "rondo: {}\n", warning);
        }
        watchdog.watch(team);
        check_files(team, command.job);
        const Stoppable stoppable(team);
        return command.run(team, command.job);
      },
      [&] { return core_of(team).pool().broken(); });
}

/// The leaders read or make the rows themselves, so the other ranks only wait.
int run_on_leaders(detail::RankGroups& groups, const Command& command, Watchdog& watchdog) {
  int status = kSuccess;
  groups.ranks().run([&](HostComm& ranks) {
    const SharedSignals signals(ranks, groups.leader());
    if (groups.leaders_team()) {
      status = run_on(*groups.leaders_team(), command, watchdog);
    } else {
      watchdog.watch(groups.ranks());
    }
    status = ranks.all_reduce(status, Operation::max);
  });
  return status;
}

int run(const Invocation& invocation, Watchdog& watchdog) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  watchdog.set_rank(rank);
  const Command& command = invocation.command;
  std::optional<Team> team;
  const int status = status_of([&]() -> int {
    watchdog.await("the other ranks and the devices to start");
    invocation.agree();
    if (command.run == nullptr) {
      if (rank == 0) fmt::print("{}", command.text);
      return kSuccess;
    }
    team.emplace(launch_team(command.job.whole.solver.team, true));
    detail::RankGroups* const groups = detail::RankGroups::of(*team);
    return groups != nullptr ? run_on_leaders(*groups, command, watchdog)
                             : run_on(*team, command, watchdog);
  });
  watchdog.await("the other ranks and the devices to end");
  return status;
}

}  // namespace
}  // namespace rondo::app

int main(int argc, char** argv) try {
  using namespace rondo::app;
  const Invocation invocation(argc, argv);
  if (const auto& answer = invocation.command.answer) {
    return std::puts(answer->c_str()) < 0 || std::fflush(stdout) != 0 ? kFailed : kSuccess;
  }
  catch_signals();
  prepare_for_mpi();
  Watchdog watchdog(invocation.command.job.whole.solver.team.timeout);
  watchdog.await("the earlier report to be withdrawn");
  withdraw_report(invocation.command.job.whole.json);
  watchdog.await("all ranks to start MPI");
  start_mpi_for(invocation.command.job);
  const int status = run(invocation, watchdog);
  std::fflush(nullptr);
  end_mpi(status);
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "rondo: %s\n", error.what());
  MPI_Abort(MPI_COMM_WORLD, rondo::app::kFailed);
}
