// Several right-hand sides. The solver's choice runs once for all columns, in lockstep. That is the
// first run of each column's `Attempts`, which then go on as those of any solve.

#include <algorithm>
#include <deque>

#include "comm/host_comm.hpp"
#include "krylov/lockstep.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"
#include "solver/attempts.hpp"
#include "solver/worker_solver.hpp"
#include "sparse/row_signs.hpp"

namespace rondo::detail {
namespace {

/// Whether columns gain by running together. Of a function or a factorisation they share nothing,
/// and a resident matrix is not read again anyway. An M that is applied in turn leaves one worker
/// only A to share, which must then outweigh what it costs to interleave the vectors and to add up
/// apart. Reproducible columns must go the same way in any team.
bool gains_together(Candidate& one, LinearSystem& system, const SolverOptions& options) {
  constexpr double kMoreVectors = 16;  // From the times of the kernels on an H200.
  const Matrix* const a = system.a().matrix();
  if (a == nullptr || options.preconditioner.apply || one.iteration->loop() == LoopMode::resident ||
      !properties_of({one.tree, "precond"}).capturable) {
    return false;
  }
  return one.iteration->preconditioner().shares_columns() || a->worker().team_size() > 1 ||
         options.reproducible || a->product_bytes() > kMoreVectors * sizeof(double) * a->rows();
}

/// Collective. An error of the input names the column.
void in_column(Worker& worker, int column, const std::function<void()>& work) {
  const std::optional<Error> error = host_comm(worker).attempt(work);
  if (!error) return;
  if (error->kind() != ErrorKind::invalid_input) throw Error(*error);
  reject("column {}: {}", column + 1, error->what());
}

}  // namespace

std::shared_ptr<Lockstep> Attempts::lockstep_for(int columns) {
  if (transposes_ && start_transposed() != first_) return nullptr;
  Candidate& one = running(first_);
  if (!gains_together(one, solved(), solver_.options)) return nullptr;
  if (one.lockstep && one.lockstep->size() >= columns && one.lockstep->size() < 2 * columns)
    return one.lockstep;
  one.lockstep.reset();
  const std::optional<Error> error = set_up([&] {
    one.lockstep = std::make_shared<Lockstep>(solved().problem_of_products(), one.tree,
                                              solved().equations(), *one.iteration, columns);
  });
  if (!error) return one.lockstep;
  one.lockstep.reset();
  if (is_stop(*error)) return nullptr;
  if (error->kind() != ErrorKind::out_of_memory) throw Error(*error);
  report_.warnings.push_back(fmt::format(
      "The columns were solved in turn, as {} do not fit at once: {}", columns, error->what()));
  return nullptr;
}

void Attempts::hand_over(Report& report) const {
  report.seconds.setup += report_.seconds.setup;
  report.warnings.insert(report.warnings.end(), report_.warnings.begin(), report_.warnings.end());
}

void Attempts::flip_signs(double* x) const {
  const Equations& equations = solver_.system.equations();
  if (!transposes_ || !equations.has_negated_rows) return;
  const Operator& a = solver_.system.a();
  multiply_each(a.queue(), equations.row_signs, x, View(x, a.rows()));
}

Request Attempts::open_together(const double* b, double* x, std::int64_t trial) {
  flip_signs(x);
  Request request = request_for(first_);
  request.b = b;
  request.x = x;
  request.watch.budget.trial = trial;
  together_.was_on_trial = is_on_trial();
  return together_.was_on_trial ? shortened(request, chosen_->most_iterations()) : request;
}

void Attempts::close_together(double* x, const Outcome& outcome, Iteration& column) {
  flip_signs(x);
  together_.outcome = outcome;
  together_.column = &column;
}

void Attempts::follow(Attempts& before) {
  if (!before.winner_ || before.winner_ == first_) return;
  together_.heir = before.winner_;
  runners_[*together_.heir].rival = before.take_winner();
  before.winner_.reset();
}

std::vector<Report> WorkerSolver::solve_together(const ColumnBatch& batch,
                                                 const Tolerances& tolerances, Progress* progress) {
  const auto count = static_cast<int>(batch.b.size());
  if (!system_.prepare_for_solve()) replan(false);
  const auto start = Clock::now();
  refresh_if_stale();  // Each column would lose iterations.
  const double refreshing = seconds_since(start);
  chosen();
  system_.compact();
  std::deque<Buffer<double>> histories;
  std::deque<Attempts> columns;
  const auto add_column = [&]() -> Attempts& {
    const View<double> history =
        histories.emplace_back(worker_.queue(), history_size(tolerances)).view();
    return columns.emplace_back(
        Attempts::Solver{options_, system_, loop_, history, transposed_, staleness_}, contest_,
        choice_.value(), chosen_, tolerances, progress);
  };
  std::vector<Report> reports(count);
  const std::shared_ptr<Lockstep> lockstep = add_column().lockstep_for(batch.most);
  if (!lockstep) {
    Attempts& unused = columns.front();
    adopt(unused);
    for (int k = 0; k < count; ++k) {
      in_column(worker_, batch.first + k, [&] {
        reports[k] = std::ranges::any_of(reports, is_stopped)
                         ? stopped_report(tolerances)
                         : solve_from(nullptr, batch.b[k], batch.x[k], tolerances, progress);
      });
    }
    unused.hand_over(reports.front());
    reports.front().seconds.setup += refreshing;
    return reports;
  }

  const std::int64_t trial = 2 * chosen_iterations_;
  while (std::ssize(columns) < count) add_column();
  std::vector<Request> requests(count);
  for (int k = 0; k < count; ++k)
    requests[k] = columns[k].open_together(batch.b[k], batch.x[k], trial);
  worker_.barrier();
  const std::vector<Outcome> outcomes = lockstep->solve(requests, progress);
  for (int k = 0; k < count; ++k)
    columns[k].close_together(batch.x[k], outcomes[k], lockstep->column(k));

  const auto finish = [&](int k) {
    in_column(worker_, batch.first + k,
              [&] { reports[k] = columns[k].run(batch.b[k], batch.x[k], trial); });
  };
  std::vector<int> failed;
  for (int k = 0; k < count; ++k) {
    if (is_success(outcomes[k].status) || outcomes[k].status == Status::stopped) {
      finish(k);
      adopt(columns[k]);
    } else {
      failed.push_back(k);
    }
  }
  // What has mended one column is the next to try for the others, and the last one decides.
  for (std::size_t k = 0; k < failed.size(); ++k) {
    if (std::ranges::any_of(reports, is_stopped)) {
      reports[failed[k]] = columns[failed[k]].give_up();
      continue;
    }
    chosen();
    finish(failed[k]);
    if (k + 1 < failed.size()) columns[failed[k + 1]].follow(columns[failed[k]]);
    adopt(columns[failed[k]]);
  }
  for (Report& report : reports) complete(report);
  reports.front().seconds.setup += refreshing;
  return reports;
}

}  // namespace rondo::detail
