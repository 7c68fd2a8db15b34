#include "signals.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <thread>

#include "commands.hpp"
#include "partition/partitioners.hpp"

namespace rondo::app {
namespace {

std::atomic<int> last_signal = 0;

}  // namespace

// A thread waits for them, as a handler could be replaced: METIS takes SIGTERM for its own errors.
void catch_signals() {
  sigset_t stopping;
  sigemptyset(&stopping);
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1}) sigaddset(&stopping, signal);
  pthread_sigmask(SIG_BLOCK, &stopping, nullptr);
  std::thread([stopping] {
    constexpr double kEchoSeconds = 1;  // A signal to a group of processes may come twice.
    std::optional<Clock::time_point> first;
    for (int signal = 0; sigwait(&stopping, &signal) == 0; last_signal = signal) {
      if (!first) first = Clock::now();
      if (signal == SIGINT && seconds_since(*first) > kEchoSeconds) _exit(kStopped);
    }
  }).detach();
  // A write then fails with a message, and its temporary file is removed.
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
}

const std::atomic<int>& caught_signal() { return last_signal; }

void start_mpi_for(const Job& job) {
  const bool may_call_scotch = std::ranges::any_of(
      job.rounds, [](const Settings& round) { return round.partition == Partitioning::graph; });
  detail::start_mpi(may_call_scotch ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED);
}

// Ranks meet first, as a launcher ends the job when the first exits with an error.
void end_mpi(int status) {
  int is_busy = partition::scotch_was_left_running ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &is_busy, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  if (is_busy != 0) _exit(status);
  MPI_Finalize();
}

Stoppable::Stoppable(Team& team)
    : pool_(core_of(team).pool()),
      watch_([this](std::string_view what, double seconds) { watch(what, seconds); }) {
  pool_.stop_when(&last_signal);
}

void Stoppable::watch(std::string_view what, double seconds) {
  // When a rank dies, a launcher sends the others SIGTERM and kills them soon after.
  constexpr double kSuspiciousSeconds = 0.5;
  if (has_told_ || last_signal != SIGTERM || seconds < kSuspiciousSeconds) return;
  const std::string silence = pool_.heartbeat().silence(kSuspiciousSeconds);
  if (silence.empty()) return;
  fmt::print(stderr, "rondo: {} was told to end while waiting for {}: {}\n",
             detail::rank_and_host(pool_.rank()), what, silence);
  has_told_ = true;
}

SharedSignals::SharedSignals(HostComm& ranks, int leader)
    : flag_(ranks, leader, sizeof(std::atomic<int>)), watch_([this](std::string_view, double) {
        std::atomic<int>& shared = *flag_.as<std::atomic<int>>();
        if (last_signal != 0) shared = last_signal.load();
        if (last_signal == 0 && shared != 0) last_signal = shared.load();
      }) {}

}  // namespace rondo::app
