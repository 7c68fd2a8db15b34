#include "driver.hpp"

#include <fmt/core.h>

#include <array>

#include "job_files.hpp"
#include "signals.hpp"
#include "solver/option_changes.hpp"

namespace rondo::app {
namespace {

bool has_same_options(const Settings& one, const Settings& other) {
  return one.solver.values(OptionKey::Scope::solver) ==
         other.solver.values(OptionKey::Scope::solver);
}

/// The solver counts the columns of a batch, and the user those of the file.
std::vector<Report> with_columns_from(int first,
                                      const std::function<std::vector<Report>()>& solve) {
  try {
    return solve();
  } catch (const detail::WorkerError& error) {
    constexpr std::string_view kLabel = "column ";
    const std::string text = error.what();
    if (!text.starts_with(kLabel)) throw;
    std::size_t digits = 0;
    const int column = first + std::stoi(text.substr(kLabel.size()), &digits);
    throw detail::WorkerError(Error(error.kind(), fmt::format("{}{}{}", kLabel, column,
                                                              text.substr(kLabel.size() + digits))),
                              error.origin(), error.agreed());
  }
}

}  // namespace

Driver::Driver(Team& team, const Job& job, State* state)
    : team_(team),
      job_(job),
      state_(state),
      progress_{.stop = &caught_signal()},
      printer_(progress_, team.rank() == 0),
      profiler_(team, job.whole.profile) {
  for (int place = 0; place < team.local_workers(); ++place)
    loads_.emplace_back(team.worker(place));
}

void Driver::on_workers(const std::function<void(Workload&)>& work) {
  team_.run([&](Worker& worker) { work(loads_[worker.local_id()]); });
}

template <class Work>
std::invoke_result_t<Work, Workload&> Driver::ask_workers(Work work) {
  std::invoke_result_t<Work, Workload&> first{};
  on_workers([&](Workload& load) {
    const auto result = work(load);
    if (&load == &loads_.front()) first = result;
  });
  return first;
}

void Driver::run(bool writes, Results& results) {
  writes_ = writes;
  solver_.reset();
  int entry = 0;
  if (state_ != nullptr && !state_->records().empty()) {
    restore(results);
    if (!finish(at_.solve + 1, results)) return;
    entry = at_.entry + 1;
  } else {
    on_workers([](Workload& load) { load.zero_x(); });
  }
  for (; entry < std::ssize(job_.rounds); ++entry) {
    load(entry);
    if (!finish(0, results)) return;
  }
}

void Driver::load(int entry) {
  at_.entry = entry;
  const Workload::Change change =
      ask_workers([&](Workload& load) { return load.load(settings()); });
  if (change == Workload::Change::pattern || !can_keep_solver()) solver_.reset();
  has_new_values_ = change == Workload::Change::values;
  at_.solves = loads_.front().solves();
}

// A resumed job has only the values of the last set-up and the latest ones. It could not make a
// preconditioner that has followed some in between, and is then kept as it is.
bool Driver::can_keep_solver() const {
  const Settings& now = settings();
  if (!solver_ || detail::changed_fixed_key(made_with_.solver, now.solver)) return false;
  const bool starts_to_keep =
      now.solver.refresh == Refresh::keep && made_with_.solver.refresh != Refresh::keep;
  return now.null_space == made_with_.null_space &&
         now.near_null_space == made_with_.near_null_space && now.hints == made_with_.hints &&
         !(starts_to_keep && solver_->memory().counts.updated);
}

// Outputs follow the record, and `restore` writes the last ones again: so a round that replaces one
// of its own inputs is never run twice.
bool Driver::finish(int first_solve, Results& results) {
  for (int next = first_solve; next < at_.solves;) {
    const int round = static_cast<int>(results.size()) + 1;
    try {
      prepare(next, round);
    } catch (const Error& error) {
      if (is_stop(error) && next > 0 && state_ == nullptr) write_outputs(true);
      throw;
    }
    const Unstoppable until_kept(team_);
    Results batch = solve(std::min(settings().batch(), at_.solves - next));
    bool has_stopped = false;
    for (int column = 0; column < std::ssize(batch); ++column) {
      at_.solve = next++;
      if (batch.size() > 1) on_workers([&](Workload& load) { load.take_from_block(column); });
      has_stopped |= !keep(std::move(batch[column]), results);
      if (has_stopped && state_ != nullptr) return false;
    }
    if (has_stopped) {
      write_outputs(true);
      return false;
    }
  }
  write_outputs(false);
  return true;
}

bool Driver::keep(RoundResult result, Results& results) {
  results.push_back(std::move(result));
  const int round = static_cast<int>(results.size());
  if (!outputs_of(job_, at_.entry, true).empty())
    on_workers([](Workload& load) { load.keep_solution(); });
  if (results.back().stopped()) return false;
  const int set_ups = solver_->memory().set_ups;
  if (std::exchange(set_ups_seen_, set_ups) != set_ups) at_.set_up_round = round;
  if (state_ != nullptr) keep_in_state(results.back());
  write_if_due(round);
  return true;
}

void Driver::write_outputs(bool stopped) {
  if (!writes_) return;
  const Unstoppable until_written(team_);
  for (const Path& path : outputs_of(job_, at_.entry, stopped))
    on_workers([&](Workload& load) { load.write_solutions(path); });
  if (state_ != nullptr) state_->note_output(at_.entry);
}

void Driver::prepare(int solve, int round) {
  at_.solve = solve;
  printer_.start_round(round);
  has_new_values_ |= ask_workers([&](Workload& load) { return load.prepare(solve); });
  const bool has_new_options = !solver_ || !has_same_options(settings(), made_with_);
  if (has_new_options) {
    const auto later_entries = std::ssize(job_.rounds) - 1 - at_.entry;
    const std::int64_t given = settings().solver.expected_solves;
    at_.expected_solves = given > 0 ? given : at_.solves + later_entries;
  }
  if (!solver_) {
    make_solver();
  } else {
    if (has_new_options) change_options(settings().solver.refresh);
    has_new_values_ ? solver_->update_values(of_each(&Workload::values)) : solver_->set_up();
  }
  if (has_new_values_) at_.update_entry = at_.entry;
  has_new_values_ = false;
}

void Driver::make_solver() {
  const Workload& first = loads_.front();
  made_with_ = settings();
  set_ups_seen_ = 0;
  at_.memory = {};
  SolverOptions options = settings().solver;
  if (options.block_size == 0) options.block_size = first.block_size();
  options.null_space = {
      first.has_constant_null_space(), static_cast<int>(first.null_vectors().count),
      of_each([](const Workload& load) { return load.null_vectors().values.data(); })};
  options.near_null_space = {first.mode_count(), of_each(&Workload::modes)};
  for (const Workload& load : loads_) load.hints().add_to(options.hints);
  options.expected_solves = at_.expected_solves;
  options.history = !job_.whole.history.empty();
  options.team = {};
  solver_.emplace(team_, of_each(&Workload::rows), options);
  solver_->watch(&progress_);
  layout_ = {solver_->distribution(), settings().partition.value_or(Partitioning::rows),
             first.is_renumbered()};
}

void Driver::change_options(std::optional<Refresh> refresh) {
  made_with_ = settings();
  SolverOptions options = detail::with_keys_of(settings().solver, solver_->options());
  options.expected_solves = at_.expected_solves;
  options.history = solver_->options().history;
  options.refresh = refresh;
  solver_->set_options(options);
}

Results Driver::solve(int count) {
  const std::optional<std::int64_t> fixed = settings().fixed_iterations;
  Tolerances tolerances = settings().solver.tolerances;
  tolerances.fixed_iterations = fixed.has_value();
  tolerances.max_iterations = fixed.value_or(tolerances.max_iterations);
  if (count > 1) on_workers([&](Workload& load) { load.prepare_blocks(at_.solve, count); });
  profiler_.start();
  Results results;
  const auto solve_batch = [&] {
    return solver_->solve_together(count, of_each(count > 1 ? &Workload::b_block : &Workload::b),
                                   of_each(count > 1 ? &Workload::x_block : &Workload::x),
                                   tolerances);
  };
  for (Report& report : with_columns_from(at_.solve, solve_batch)) {
    results.push_back(
        {std::move(report), 0, loads_.front().rhs_name(), fixed.has_value(), layout_});
  }
  profiler_.finish(results);
  add_input_times(results.front());
  return results;
}

void Driver::add_input_times(RoundResult& result) {
  team_.run([&](Worker& worker) {
    const auto [read, upload] = loads_[worker.local_id()].take_seconds();
    std::array slowest{read, upload};
    host_comm(worker).all_reduce(std::span<double>(slowest), Operation::max);
    if (worker.local_id() != 0) return;
    result.read_seconds = slowest[0];
    result.report.seconds.upload += slowest[1];
  });
}

void Driver::write_if_due(int round) {
  const int every = job_.whole.output_every;
  if (!writes_ || every == 0 || round % every != 0) return;
  const Path& output = job_.whole.output.empty() ? settings().output : job_.whole.output;
  if (!output.empty()) on_workers([&](Workload& load) { load.write_x(numbered(output, round)); });
}

}  // namespace rondo::app
