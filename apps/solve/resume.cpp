// What the driver keeps in the state, and how it goes on from there.

#include <algorithm>

#include "driver.hpp"

namespace rondo::app {

void Driver::keep_in_state(const RoundResult& result) {
  at_.time_step = loads_.front().time_step();
  const int round = static_cast<int>(state_->records().size()) + 1;
  const SolverMemory before = std::exchange(at_.memory, solver_->memory());
  if (at_.memory.staleness.age == 0) at_.refresh_round = round;
  const auto follow = [&](std::vector<int>& rounds, const GuessMemory& was, const GuessMemory& is) {
    if (is.taken != was.taken) rounds.push_back(round);
    rounds.erase(rounds.begin(), rounds.end() - std::min<int>(is.solutions, rounds.size()));
  };
  follow(at_.remembered, before.guess, at_.memory.guess);
  follow(at_.remembered_transposed, before.transposed_guess, at_.memory.transposed_guess);
  state_->add({result, at_},
              [&](const Path& file) { on_workers([&](Workload& load) { load.write_x(file); }); });
}

void Driver::restore(Results& results) {
  for (const Record& record : state_->records()) results.push_back(record.result);
  const int round = static_cast<int>(results.size());
  const Checkpoint last = state_->records().back().checkpoint;
  const bool is_finished =
      last.entry + 1 == std::ssize(job_.rounds) && last.solve + 1 == last.solves;
  is_finished ? load(last.entry) : restore_solver(last);
  at_ = last;
  for (int column = state_->first_column(); column <= round; ++column) {
    read_x(column);
    on_workers([&](Workload& load) {
      load.keep_solution();
      load.set_time_step(last.time_step);
    });
  }
  write_if_due(round);
}

const Checkpoint& Driver::revisit(int round) {
  const Checkpoint& then = state_->records()[round - 1].checkpoint;
  load(then.entry);
  if (const std::optional<int> basis = state_->basis_of(round)) {
    read_x(*basis);
  } else {
    on_workers([](Workload& load) { load.zero_x(); });
  }
  on_workers([&](Workload& load) {
    load.set_time_step(then.time_step - 1);
    load.prepare(then.solve);
  });
  return then;
}

// New values leave no trace of those before them. So the last full set-up, the last refresh and the
// last values make the same solver as all the rounds did.
void Driver::restore_solver(const Checkpoint& last) {
  const Checkpoint& set_up = revisit(last.set_up_round);
  at_.expected_solves = last.expected_solves;
  make_solver();
  const auto resume = [&](SolverMemory memory, bool is_updated) {
    memory.counts = {.updated = is_updated};
    solver_->resume(memory, of_each(&Workload::values));
  };
  resume(set_up.memory, false);
  const Checkpoint& refresh = state_->records()[last.refresh_round - 1].checkpoint;
  if (last.memory.staleness.age > 0 && refresh.memory.counts.updated) {
    revisit(last.refresh_round);
    if (!solver_) return;  // Another partition may tell patterns apart that the last did not.
    change_options(Refresh::values);
    resume(refresh.memory, true);
  }
  last.memory.staleness.age == 0 && last.refresh_round > last.set_up_round
      ? void(revisit(last.refresh_round))
      : load(last.entry);
  if (!solver_) return;
  const std::optional<Refresh> policy = job_.rounds[last.update_entry].solver.refresh;
  SolverMemory memory = last.memory;
  // A record need not give the age.
  if (policy == Refresh::keep && memory.counts.updated && last.refresh_round == last.set_up_round)
    memory.staleness.age = std::max(memory.staleness.age, 1);
  change_options(policy);
  solver_->resume(memory, of_each(&Workload::values));
  change_options(settings().solver.refresh);
  for (const bool is_transposed : {false, true}) {
    for (const int round : is_transposed ? last.remembered_transposed : last.remembered) {
      read_x(round);
      const auto x = of_each(&Workload::x);
      solver_->recall_solution({x.begin(), x.end()}, is_transposed);
    }
  }
  has_new_values_ = false;
  set_ups_seen_ = solver_->memory().set_ups;
}

void Driver::read_x(int round) {
  const Path file = state_->x_of(round);
  on_workers([&](Workload& load) { load.read_x(file); });
}

}  // namespace rondo::app
