#pragma once

#include <optional>
#include <vector>

#include "guess/earlier_solutions.hpp"
#include "solver/candidate.hpp"
#include "solver/contest.hpp"
#include "solver/transposed_system.hpp"

namespace rondo::detail {

/// A set-up that one rank can stop needs a flag on all, also on those that do not watch.
const std::atomic<int>& stop_flag_of(const Progress* progress);

/// One solve: it runs the solver's choice, and then others as the contest says. Of what it learns
/// and sets up, only the `winner` outlives it, so a solver's past is no more than its choice.
class Attempts {
 public:
  /// What outlives it.
  struct Solver {
    const SolverOptions& options;
    LinearSystem& system;
    LoopMode loop;
    View<double> history;
    TransposedSystem& transposed;
    Staleness& staleness;
  };

  /// The `chosen` one is the contest's `first`. It is empty if its new set-up has been cut short.
  Attempts(const Solver& solver, Contest contest, std::size_t first,
           std::optional<Candidate>& chosen, const Tolerances& tolerances, Progress* progress);

  /// Collective, and once. The chosen one keeps its place for `trial` iterations. The time of
  /// set-ups is in `seconds.setup`.
  Report run(const double* b, double* x, std::int64_t trial, EarlierSolutions* earlier = nullptr);
  /// In place of that, after a stop. It needs no set-up.
  Report give_up();

  /// The one to start later solves with, if this solve has told.
  [[nodiscard]] std::optional<std::size_t> winner() const { return winner_; }
  [[nodiscard]] std::int64_t iterations_of(std::size_t k) const { return runners_[k].iterations; }
  /// The winner, if that is not the chosen one.
  std::optional<Candidate> take_winner() { return std::move(runners_[winner_.value()].rival); }
  [[nodiscard]] bool has_renewed_choice() const { return has_renewed_choice_; }

  // For a column of several, before `run`: see together.cpp.

  /// Collective. The chosen one's, for up to so many columns; null if they should go in turn.
  std::shared_ptr<Lockstep> lockstep_for(int columns);
  /// In place of `run`, where there is none: gives the report what has happened so far.
  void hand_over(Report& report) const;
  /// The request of the first run, and what came of it.
  Request open_together(const double* b, double* x, std::int64_t trial);
  void close_together(double* x, const Outcome& outcome, Iteration& column);
  /// Takes over the rival that has won `before`, and tries it next.
  void follow(Attempts& before);

 private:
  /// Of a first run that was made together with others.
  struct Together {
    std::optional<Outcome> outcome;  ///< Until `run` has taken it.
    Iteration* column = nullptr;     ///< While that run is the last.
    bool was_on_trial = false;
    std::optional<std::size_t> heir;
  };

  struct Runner {
    std::optional<Candidate> rival;
    std::int64_t iterations = 0;
    /// The best relative residual of the solve when it last gave way.
    std::optional<double> paused_at;
  };

  std::optional<Candidate>& candidate(std::size_t k) {
    return k == first_ ? chosen_ : runners_[k].rival;
  }
  /// The system of this solve, and what runs on it for a recipe.
  [[nodiscard]] LinearSystem& solved() const {
    return transposes_ ? solver_.transposed.system() : solver_.system;
  }
  Candidate& running(std::size_t k) {
    return transposes_ ? *candidate(k).value().transposed.candidate : candidate(k).value();
  }
  /// Prepares the transposed system, and returns the first that is set up for it; nothing for a
  /// stop.
  std::optional<std::size_t> start_transposed();
  void transpose_if_needed(Candidate& one) const;
  /// The next that is set up; nothing if all are out, or for a stop.
  std::optional<std::size_t> next();
  std::optional<Error> set_up(const std::function<void()>& work);
  [[nodiscard]] std::int64_t iterations_left(std::size_t k) const;
  [[nodiscard]] Request request_for(std::size_t k) const;
  /// A guess from earlier solutions must first prove no worse than the caller's.
  Outcome run_from_guess(Iteration& iteration, const Request& request);
  void run_once(std::size_t k, const Request& request);
  void report_run(std::size_t k);
  [[nodiscard]] bool is_on_trial() const;
  [[nodiscard]] Request shortened(Request request, std::int64_t iterations) const;
  /// Between x and the unknowns of a transposed system.
  void flip_signs(double* x) const;
  /// Each is false if the solve is over.
  [[nodiscard]] bool could_go_on() const;
  bool run_for(std::int64_t iterations, const Request& request);
  bool renew(const std::function<void()>& work);
  void run_on_trial(Request request);
  void settle(EarlierSolutions& earlier, const EarlierSolutions::Trial& guess, const double* x);
  bool has_reached_rounding(std::size_t k);
  /// 0 unless it is a factorisation of the whole matrix.
  GlobalIndex null_pivots(std::size_t k);
  /// False if no other could do better.
  bool go_on_after(std::size_t k);
  void conclude(std::size_t last);

  Solver solver_;
  Contest contest_;
  std::size_t first_;
  std::optional<Candidate>& chosen_;
  Tolerances tolerances_;
  Progress* progress_;
  bool transposes_;  ///< A symmetric matrix does not.
  std::vector<Runner> runners_;
  std::optional<std::size_t> last_, winner_;
  bool has_renewed_choice_ = false;
  bool is_at_rounding_ = false;
  Together together_;
  EarlierSolutions* earlier_ = nullptr;
  EarlierSolutions::Trial guess_;
  Outcome outcome_;
  Report report_;
};

}  // namespace rondo::detail
