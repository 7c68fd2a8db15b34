#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "profiler.hpp"
#include "progress_printer.hpp"
#include "results.hpp"
#include "rondo/solver.hpp"
#include "state/state.hpp"
#include "workload.hpp"

namespace rondo::app {

/// Runs the rounds of a job, one after another. An entry of `Job::rounds` is one or more of them.
class Driver {
 public:
  /// `state` may be null.
  Driver(Team& team, const Job& job, State* state);

  /// All rounds, from scratch or from the state, until one is stopped. What was read before is not
  /// read again.
  void run(bool writes, Results& results);

 private:
  void on_workers(const std::function<void(Workload&)>& work);
  /// For work whose result all workers agree on.
  template <class Work>
  std::invoke_result_t<Work, Workload&> ask_workers(Work work);
  template <class Get>
  auto of_each(Get get) {
    std::vector<std::invoke_result_t<Get, Workload&>> values;
    for (Workload& load : loads_) values.push_back(std::invoke(get, load));
    return values;
  }

  void load(int entry);
  /// The entry's rounds from `first_solve` on, and its outputs. False if one was stopped.
  bool finish(int first_solve, Results& results);
  void prepare(int solve, int round);
  [[nodiscard]] bool can_keep_solver() const;
  void make_solver();
  /// Gives the solver the entry's options, but that `refresh`.
  void change_options(std::optional<Refresh> refresh);
  /// So many rounds at once, of which the first has been prepared.
  Results solve(int count);
  /// A round's outputs and its record. False if it was stopped.
  bool keep(RoundResult result, Results& results);
  void add_input_times(RoundResult& result);
  void keep_in_state(const RoundResult& result);
  void restore(Results& results);
  /// Loads the system of a finished round again.
  const Checkpoint& revisit(int round);
  void restore_solver(const Checkpoint& last);
  void read_x(int round);
  void write_outputs(bool stopped);
  void write_if_due(int round);

  [[nodiscard]] const Settings& settings() const { return job_.rounds[at_.entry]; }

  Team& team_;
  const Job& job_;
  State* state_;
  Progress progress_;
  ProgressPrinter printer_;
  Profiler profiler_;
  std::deque<Workload> loads_;
  bool writes_ = true;
  Checkpoint at_;
  bool has_new_values_ = false;
  int set_ups_seen_ = 0;
  Settings made_with_;  ///< Or last changed to.
  Layout layout_;
  std::optional<Solver> solver_;
};

}  // namespace rondo::app
