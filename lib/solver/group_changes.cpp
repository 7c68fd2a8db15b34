// A group's solver takes a new matrix, or new options. Its leader decides what stays.

#include "comm/team_core.hpp"
#include "runtime/wait.hpp"
#include "solver/group_solver.hpp"
#include "solver/option_changes.hpp"

namespace rondo::detail {

bool GroupSolver::set_matrix(const std::vector<Rows>& blocks) {
  const NoTraps no_traps;
  lacks_matrix_ = true;
  groups_.ranks().run([&](HostComm& ranks) {
    check_same_rows(ranks, blocks.size() == 1 && blocks[0].count == layout_.own.rows);
  });
  if (!suits(groups_, blocks, options_)) return false;
  call([&](HostComm& ranks) {
    const Rows& block = blocks[0];
    arrays_.release();  // Those of a matrix that was refused.
    GroupLayout layout = arrays_.layout_of(ranks, block);
    if (ranks.any(layout.own.rows != layout_.own.rows || layout.own.entries != layout_.own.entries))
      lay_out(ranks, std::move(layout));
    const double* const values = put_values(ranks, {&block.values, 1});
    const auto start = Clock::now();
    const Rows joined = arrays_.join(ranks, block, layout_, layout_, nullptr, values);
    unreported_upload_ += seconds_since(start);
    lead(ranks, [&] {
      arrays_.touch();
      leaders_->set_matrix({joined});
    });
    arrays_.release();
  });
  lacks_matrix_ = lacks_values_ = false;
  return true;
}

void GroupSolver::drop_matrix() {
  lacks_matrix_ = true;
  values_ = {};
  if (leaders_) leaders_->drop_matrix();
}

void GroupSolver::set_options(const std::function<SolverOptions()>& make) {
  const NoTraps no_traps;
  SolverOptions changed;
  groups_.ranks().run([&](HostComm& ranks) {
    changed = accept_change(ranks, make());
    lead(ranks, [&] {
      leaders_->set_options([&] { return with_keys_of(changed, leaders_->options()); });
    });
  });
  options_ = with_keys_of(std::move(changed), options_);
}

void GroupSolver::apply_options() {
  call([&](HostComm& ranks) { lead(ranks, [&] { leaders_->apply_options(); }); });
}

}  // namespace rondo::detail
