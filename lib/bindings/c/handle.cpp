#include "bindings/c/handle.hpp"

#include "config/text.hpp"
#include "runtime/fail.hpp"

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
    } else {
      changed.set(key, value);
    }
    const auto is_same = [&](OptionKey::Scope scope) {
      return changed.values(scope) == options_.values(scope);
    };
    const bool keeps_solver = is_same(OptionKey::Scope::solver) &&
                              is_same(OptionKey::Scope::team) &&
                              changed.null_space.constant == options_.null_space.constant;
    if (team_ && !keeps_solver)
      reject("{}: set it before the first matrix, or make a new solver", key);
  });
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

void Handle::set_matrix(std::int64_t rows, const Rows& block) {
  agree([&] { copies_.check_rows(rows, link_.rank()); });
  SolverOptions options = options_;
  copies_.add_to(options);
  solver_ = team_ ? Solver(*team_, block, options) : Solver(link_.handle(), block, options);
  team_ = solver_->team();
}

Report Handle::solve(const double* b, double* x) {
  report_.reset();
  Report report = solver().solve(b, x, options_.tolerances);
  report_.emplace(report, team_->info());
  return report;
}

const KeyedReport& Handle::report() const {
  if (!report_) reject("there is no report: nothing has been solved, or the last solve failed");
  return *report_;
}

Solver& Handle::solver() {
  if (!solver_) reject("the solver has no matrix: rondo_set_matrix must succeed first");
  return *solver_;
}

}  // namespace rondo::detail
