#include "rondo/solver.hpp"

#include "solver/group_solver.hpp"
#include "solver/progress_callback.hpp"
#include "solver/rank_solver.hpp"

namespace rondo {

using detail::GroupSolver;
using detail::RankGroups;
using detail::RankSolver;

namespace {

const Team& with_a_worker_on_each_rank(const Team& team) {
  RankGroups* const groups = RankGroups::of(team);
  return groups != nullptr ? groups->ungrouped() : team;
}

std::unique_ptr<detail::SolverCore> make_core(const Team& team, const std::vector<Rows>& blocks,
                                              const SolverOptions& options) {
  RankGroups* const groups = RankGroups::of(team);
  if (groups != nullptr && GroupSolver::suits(*groups, blocks, options)) {
    return std::make_unique<GroupSolver>(team, blocks.front(), options);
  }
  return std::make_unique<RankSolver>(with_a_worker_on_each_rank(team), blocks, options);
}

}  // namespace

Solver::Solver(MPI_Comm comm, const std::vector<Rows>& blocks, const SolverOptions& options)
    : Solver(RankSolver::team_for(comm, blocks, options), blocks, options) {}

Solver::Solver(MPI_Comm comm, const Rows& rows, const SolverOptions& options)
    : Solver(comm, std::vector{rows}, options) {}

Solver::Solver(const Team& team, const std::vector<Rows>& blocks, const SolverOptions& options)
    : core_(make_core(team, blocks, options)) {}

Solver::Solver(const Team& team, const Rows& rows, const SolverOptions& options)
    : Solver(team, std::vector{rows}, options) {}

Solver::Solver(const Team& team, const MatrixFree& a, const SolverOptions& options)
    : core_(std::make_unique<RankSolver>(with_a_worker_on_each_rank(team), a, options)) {}

Solver::~Solver() = default;
Solver::Solver(Solver&&) noexcept = default;
Solver& Solver::operator=(Solver&&) noexcept = default;

Report Solver::solve(const double* b, double* x, const std::optional<Tolerances>& tolerances) {
  return solve(std::vector{b}, std::vector{x}, tolerances);
}

Report Solver::solve(const std::vector<const double*>& b, const std::vector<double*>& x,
                     const std::optional<Tolerances>& tolerances) {
  Report report;
  detail::with_callback(core_->progress, [&] { report = core_->solve(b, x, tolerances); });
  return report;
}

Report Solver::solve_transposed(const double* b, double* x,
                                const std::optional<Tolerances>& tolerances) {
  return solve_transposed(std::vector{b}, std::vector{x}, tolerances);
}

Report Solver::solve_transposed(const std::vector<const double*>& b, const std::vector<double*>& x,
                                const std::optional<Tolerances>& tolerances) {
  Tolerances asked = tolerances.value_or(options().tolerances);
  asked.transpose = true;
  return solve(b, x, asked);
}

std::vector<Report> Solver::solve_together(int columns, const double* b, double* x,
                                           const std::optional<Tolerances>& tolerances) {
  return solve_together(columns, std::vector{b}, std::vector{x}, tolerances);
}

std::vector<Report> Solver::solve_together(int columns, const std::vector<const double*>& b,
                                           const std::vector<double*>& x,
                                           const std::optional<Tolerances>& tolerances) {
  std::vector<Report> reports;
  detail::with_callback(core_->progress,
                        [&] { reports = core_->solve_together(columns, b, x, tolerances); });
  return reports;
}

void Solver::update_values(const double* values) { update_values(std::vector{values}); }

void Solver::update_values(const std::vector<const double*>& values) {
  core_->check_matrix();
  core_->update_values(values);
}

void Solver::set_matrix(const Rows& rows) { set_matrix(std::vector{rows}); }

void Solver::set_matrix(const std::vector<Rows>& blocks) {
  if (!core_->set_matrix(blocks)) set_matrix(blocks, options());
}

void Solver::set_matrix(const std::vector<Rows>& blocks, const SolverOptions& options) {
  core_->drop_matrix();
  std::unique_ptr<detail::SolverCore> made = make_core(team(), blocks, options);
  made->progress = core_->progress;
  core_ = std::move(made);
}

const SolverOptions& Solver::options() const { return core_->options(); }

void Solver::set_options(const SolverOptions& options) {
  core_->set_options([&] { return options; });
}

void Solver::set_option(const std::string& key, const std::string& value) {
  core_->set_options([&] {
    SolverOptions changed = options();
    changed.set(key, value);
    return changed;
  });
}

void Solver::set_up() {
  core_->check_values();
  core_->apply_options();
}

void Solver::apply_preconditioner(const double* r, double* z) {
  core_->apply_preconditioner({&r, 1}, {&z, 1}, false);
}

void Solver::apply_preconditioner(const std::vector<const double*>& r,
                                  const std::vector<double*>& z) {
  core_->apply_preconditioner(r, z, false);
}

void Solver::apply_transposed_preconditioner(const double* r, double* z) {
  core_->apply_preconditioner({&r, 1}, {&z, 1}, true);
}

void Solver::apply_transposed_preconditioner(const std::vector<const double*>& r,
                                             const std::vector<double*>& z) {
  core_->apply_preconditioner(r, z, true);
}

void Solver::watch(Progress* progress) { core_->progress = progress; }

Distribution Solver::distribution() {
  core_->check_matrix();
  return core_->distribution();
}

SolverMemory Solver::memory() const {
  core_->check_matrix();
  return core_->memory();
}

void Solver::resume(const SolverMemory& memory, const std::vector<const double*>& values) {
  core_->check_matrix();
  core_->resume(memory, values);
}

void Solver::recall_solution(const std::vector<const double*>& x, bool is_transposed) {
  core_->check_values();
  core_->recall_solution(x, is_transposed);
}

const Team& Solver::team() const { return core_->team(); }

}  // namespace rondo
