#include "bindings/c/handle.hpp"

#include "comm/host_comm.hpp"
#include "config/text.hpp"
#include "runtime/fail.hpp"
#include "solver/option_changes.hpp"

namespace rondo::detail {

void Handle::agree(const std::function<void()>& work) {
  pool_.run([&](HostComm&) { work(); });
}

void Handle::set_option(const char* key, const char* value) {
  SolverOptions changed = options_;
  agree([&] {
    if (key == nullptr || value == nullptr) reject("an option's key or value is a null pointer");
    if (std::string_view(key) == "nullspace") {
      changed.null_space.constant = parse_word(value, {"none", "constant"}) == 1;
    } else if (std::string_view(key) == "history") {
      changed.history = parse_flag(value);
    } else {
      changed.set(key, value);
    }
    const auto team = OptionKey::Scope::team;
    if (team_ && changed.values(team) != options_.values(team)) refuse_change(key);
  });
  if (solver_) solver_->set_options(with_copies(changed));
  options_ = std::move(changed);
}

void Handle::keep(const char* name, const std::function<void(Copies&)>& set) {
  Copies changed = copies_;
  agree([&] {
    if (team_) reject("set {} before the first matrix, or make a new solver", name);
    changed.set_backend(options_.team.backend);
    set(changed);
  });
  copies_ = std::move(changed);
}

SolverOptions Handle::with_copies(SolverOptions options) const {
  copies_.add_to(options);
  return options;
}

void Handle::set_matrix(const std::function<Rows()>& rows) {
  std::optional<Solver> held = std::exchange(solver_, {});
  std::optional<Rows> block;
  bool has_same_rows = false;
  pool_.run([&](HostComm& ranks) {
    block = rows();
    copies_.check_rows(block->count, link_.rank());
    has_same_rows = ranks.all(block->count == rows_);
  });
  const SolverOptions options = with_copies(options_);
  if (held) {
    has_same_rows ? held->set_matrix(*block) : held->set_matrix({*block}, options);
  } else {
    held = team_ ? Solver(*team_, *block, options) : Solver(link_.handle(), *block, options);
  }
  solver_ = std::move(held);
  team_ = solver_->team();
  rows_ = block->count;
}

const std::vector<KeyedReport>& Handle::solve(const Solve& work) {
  reports_.clear();
  selected_ = 0;
  solver().watch(progress.callback ? &progress : nullptr);
  for (Report& report : work(solver(), options_.tolerances))
    reports_.emplace_back(std::move(report), team_->info());
  return reports_;
}

void Handle::select_report(int column) {
  if (column < 0 || column >= std::ssize(reports_)) {
    reject("there is no report for column {} (counted from 1): the last solve left {}",
           std::int64_t{column} + 1, reports_.size());
  }
  selected_ = column;
}

const KeyedReport& Handle::report() const {
  if (reports_.empty())
    reject("there is no report: nothing has been solved, or the last solve failed");
  return reports_[selected_];
}

Solver& Handle::solver() {
  if (!solver_) reject("the solver has no matrix: rondo_set_matrix must succeed first");
  return *solver_;
}

}  // namespace rondo::detail
