// A rank's solver takes a new matrix, or new options.

#include "comm/team_core.hpp"
#include "runtime/fail.hpp"
#include "solver/option_changes.hpp"
#include "solver/rank_share.hpp"

namespace rondo::detail {

bool RankSolver::update_if_same_pattern(const std::vector<Rows>& blocks) {
  bool is_updated = false;
  team_.run([&](Worker& worker) {
    HostComm& host = host_comm(worker);
    Share* const share = shares_[worker.local_id()].get();
    const bool has_same_rows = share != nullptr && blocks.size() == blocks_ &&
                               share->block < blocks_ &&
                               blocks[share->block].count == share->block_rows;
    check_same_rows(host, has_same_rows);
    if (!host.all(has_same_rows && share->solver)) return;

    const Rows& block = blocks[share->block];
    const auto first = static_cast<std::int64_t>(share->first_row);
    const auto count = static_cast<std::int64_t>(share->rows);
    const auto offset = [&](std::int64_t row) { return share->intake.offset(block, row); };
    share->intake.follow_caller();
    check_block(block, offset);
    if (!host.all(std::cmp_equal(offset(first + count), share->first_entry + share->entries)))
      return;

    RowsRoom room;
    RawRows raw;
    bool is_same = false;
    share->measure(worker, "upload", share->unreported.upload,
                   [&] { raw = share->intake.fetch(block, first, count, room); });
    share->measure(worker, "setup", share->unreported.setup, [&] {
      is_same = host.all(share->solver->system().assembly().match_pattern(raw));
      room = {.values = is_same ? std::move(room.values) : Buffer<double>{}};
    });
    if (!is_same) return;
    take_options(worker, true);
    share->measure(worker, "setup", share->unreported.setup, [&] {
      share->solver->update_values(raw.values);
      room = {};
    });
    if (worker.local_id() == 0) is_updated = true;
  });
  return is_updated;
}

bool RankSolver::set_matrix(const std::vector<Rows>& blocks) {
  const NoTraps no_traps;
  if (!has_matrix_) reject("a solver that was made from an operator needs options with a matrix");
  lacks_matrix_ = true;
  if (!update_if_same_pattern(blocks)) {
    team_.run([&](Worker& worker) {
      Share* const share = shares_[worker.local_id()].get();
      if (share == nullptr || !share->solver) return;
      share->measure(worker, "setup", share->unreported.setup, [&] {
        if (has_arrays(options_)) {
          share->kept_hints = share->solver->system().share_hints();
          share->kept_null_vectors = share->solver->system().take_null_vectors();
        }
        share->solver.reset();
        share->b = {};
        share->x = {};
      });
      share->peak_bytes = share->held_bytes;
    });
    set_up(blocks.size(), options_, true,
           [&](Worker& worker, Share& share, const SolverOptions& valid, LoopMode loop) {
             set_up_rows(worker, share, blocks[share.block], valid, loop);
           });
  }
  lacks_matrix_ = lacks_values_ = has_new_options_ = false;
  return true;
}

void RankSolver::drop_matrix() {
  lacks_matrix_ = true;
  for (std::unique_ptr<Share>& share : shares_) share.reset();
}

void RankSolver::set_options(const std::function<SolverOptions()>& make) {
  const NoTraps no_traps;
  SolverOptions changed;
  team_.run([&](Worker& worker) {
    SolverOptions accepted = accept_change(host_comm(worker), make());
    if (worker.local_id() == 0) changed = std::move(accepted);
  });
  const auto scope = OptionKey::Scope::solver;
  has_new_options_ |=
      changed.values(scope) != options_.values(scope) || changed.history != options_.history;
  options_ = with_keys_of(std::move(changed), options_);
}

void RankSolver::take_options(Worker& worker, bool values_follow) {
  if (!has_new_options_) return;
  Share& share = *shares_[worker.local_id()];
  share.measure(worker, "setup", share.unreported.setup,
                [&] { share.solver->set_options(checked(options_), values_follow); });
}

void RankSolver::apply_options() { complete_set_up(nullptr); }

void RankSolver::complete_set_up(const std::atomic<int>* stop) {
  if (!has_new_options_ && solver_of(0).is_set_up()) return;
  const NoTraps no_traps;
  team_.run([&](Worker& worker) {
    take_options(worker, false);
    Share& share = *shares_[worker.local_id()];
    const auto work = [&] {
      share.measure(worker, "setup", share.unreported.setup, [&] { share.solver->set_up(); });
    };
    const std::optional<Error> error = host_comm(worker).attempt(work, stop);
    if (error && (stop == nullptr || !is_stop(*error))) throw Error(*error);
  });
  has_new_options_ = false;
}

}  // namespace rondo::detail
