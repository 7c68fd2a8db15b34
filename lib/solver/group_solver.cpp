#include "solver/group_solver.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "comm/team_core.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "runtime/wait.hpp"
#include "solver/report_bytes.hpp"
#include "sparse/row_names.hpp"

namespace rondo::detail {
namespace {

/// Between a leader's solve and its group's watchers. It starts as zeros.
struct News {
  std::atomic<int> stop;
  std::atomic<std::int64_t> iterations;
  std::atomic<double> relative_residual;
};

/// Has the messages of this thread name rows as the user does, for the life of the object.
class UsersRowNames {
 public:
  UsersRowNames(GlobalIndex first, std::shared_ptr<const std::vector<GlobalIndex>> names) {
    name_rows(first, std::move(names));
  }
  ~UsersRowNames() { name_rows(0, nullptr); }
  UsersRowNames(const UsersRowNames&) = delete;
  UsersRowNames& operator=(const UsersRowNames&) = delete;
};

/// Collective. Whether this rank's rows are whole nodes, and its points those of its rows.
bool has_whole_nodes(HostComm& ranks, std::int64_t rows, const SolverOptions& options) {
  const Hints& hints = options.hints;
  const bool has_points = hints.points.size() == 1 && hints.gradient.empty();
  const auto points = static_cast<double>(has_points ? hints.points[0].count : rows);
  std::array all{static_cast<double>(rows), points};
  ranks.all_reduce(std::span<double>(all), Operation::plus);
  return rows % std::max(options.block_size, 1) == 0 && all[1] > 0 &&
         static_cast<double>(rows) == std::floor(all[0] / all[1]) * points;
}

}  // namespace

bool GroupSolver::suits(RankGroups& groups, const std::vector<Rows>& blocks,
                        const SolverOptions& options) {
  bool all_suit = false;
  groups.ranks().run([&](HostComm& ranks) {
    const bool is_whole = has_whole_nodes(ranks, blocks.empty() ? 0 : blocks[0].count, options);
    all_suit = ranks.all(blocks.size() == 1 && !options.preconditioner.apply &&
                         (groups.are_consecutive() || (!options.reproducible && is_whole)));
  });
  return all_suit;
}

GroupSolver::GroupSolver(const Team& team, const Rows& block, const SolverOptions& options)
    : team_(team),
      groups_(*RankGroups::of(team)),
      callers_(options.streams.empty() ? nullptr : options.streams.front()),
      arrays_(groups_) {
  blocks_ = 1;
  call([&](HostComm& ranks) {
    accept(ranks, options, true);
    set_up(ranks, block, options);
  });
  options_ = with_short_paths(options);
}

void GroupSolver::call(const std::function<void(HostComm&)>& work) {
  const NoTraps no_traps;
  groups_.ranks().run([&](HostComm& ranks) {
    if (groups_.device().is_gpu() && (callers_ != nullptr || gpu_in_use())) {
      follow(*stream_of(arrays_.queue()), callers_);
      arrays_.queue().synchronize();
    }
    work(ranks);
    memory_ = ranks.from_first([&] { return leaders_->memory(); });
  });
}

void GroupSolver::lead(HostComm& ranks, const std::function<void()>& work) {
  ranks.barrier();
  if (groups_.leaders_team()) {
    const UsersRowNames names(layout_.first_row, row_names_);
    for (SharedMemory* memory : {&vectors_, &values_}) {
      if (!memory->empty()) memory->page_lock(groups_.device());
    }
    work();
  }
  ranks.barrier();
}

void GroupSolver::lay_out(HostComm& ranks, GroupLayout layout) {
  values_ = {};
  vectors_ = {ranks, groups_.leader(), 2 * sizeof(double) * layout.group.rows};
  vector_columns_ = 1;
  layout_ = std::move(layout);
  if (groups_.leaders_team() && !groups_.are_consecutive()) {
    row_names_ = std::make_shared<const std::vector<GlobalIndex>>(layout_.users_rows());
  }
}

void GroupSolver::set_up(HostComm& ranks, const Rows& block, SolverOptions options) {
  const auto start = Clock::now();
  lay_out(ranks, arrays_.layout_of(ranks, block));
  const Rows joined = arrays_.join(ranks, block, layout_, layout_);
  arrays_.join(ranks, layout_, options);
  news_ = {ranks, groups_.leader(), sizeof(News)};
  unreported_upload_ = seconds_since(start);

  options.streams.clear();
  lead(ranks, [&] {
    arrays_.touch();
    leaders_ = std::make_unique<RankSolver>(*groups_.leaders_team(), std::vector{joined}, options);
  });
  arrays_.release();
}

const double* GroupSolver::put_values(HostComm& ranks, std::span<const double* const> values) {
  const auto start = Clock::now();
  if (values_.empty()) values_ = {ranks, groups_.leader(), sizeof(double) * layout_.group.entries};
  check_count(values.size(), "update_values");
  if (arrays_.is_on_gpu(values[0])) values_.page_lock(groups_.device());
  arrays_.copy(values_.as<double>() + layout_.before.entries, values[0], layout_.own.entries,
               "values");
  unreported_upload_ += seconds_since(start);
  return values_.as<double>();
}

void GroupSolver::update_values(std::span<const double* const> values) {
  lacks_values_ = true;
  call([&](HostComm& ranks) {
    const double* const joined = put_values(ranks, values);
    lead(ranks, [&] { leaders_->update_values({&joined, 1}); });
  });
  lacks_values_ = false;
}

void GroupSolver::resume(const SolverMemory& memory, std::span<const double* const> values) {
  call([&](HostComm& ranks) {
    lacks_values_ = lacks_values_ || memory.counts.updated;
    const double* const joined = memory.counts.updated ? put_values(ranks, values) : nullptr;
    lead(ranks, [&] { leaders_->resume(memory, {&joined, 1}); });
    lacks_values_ = lacks_values_ && !memory.counts.updated;
  });
}

void GroupSolver::recall_solution(std::span<const double* const> x, bool is_transposed) {
  call([&](HostComm& ranks) {
    check_count(x.size(), "x");
    auto* const all = vectors_.as<double>();
    arrays_.copy(all + layout_.before.rows, x[0], layout_.own.rows, "x");
    lead(ranks, [&] { leaders_->recall_solution({&all, 1}, is_transposed); });
  });
}

void GroupSolver::with_vectors(HostComm& ranks, int columns, std::span<const double* const> in,
                               std::span<double* const> out, std::array<const char*, 2> names,
                               const std::function<void(const double*, double*)>& work) {
  check_count(in.size(), names[0]);
  check_count(out.size(), names[1]);
  const std::int64_t all_rows = layout_.group.rows;
  if (columns > vector_columns_) {
    vectors_ = {ranks, groups_.leader(), 2 * sizeof(double) * all_rows * columns};
    vector_columns_ = columns;
  }
  if (arrays_.is_on_gpu(in[0]) || arrays_.is_on_gpu(out[0])) vectors_.page_lock(groups_.device());
  auto* const all_in = vectors_.as<double>();
  double* const all_out = all_in + all_rows * columns;
  const std::int64_t first = layout_.before.rows;
  const std::int64_t rows = layout_.own.rows;
  for (int k = 0; k < columns; ++k) {
    arrays_.copy(all_in + k * all_rows + first, in[0] + k * rows, rows, names[0]);
    arrays_.copy<double>(all_out + k * all_rows + first, out[0] + k * rows, rows, names[1]);
  }
  lead(ranks, [&] { work(all_in, all_out); });
  for (int k = 0; k < columns; ++k)
    arrays_.copy<double>(out[0] + k * rows, all_out + k * all_rows + first, rows, names[1]);
}

void GroupSolver::apply_preconditioner(std::span<const double* const> r, std::span<double* const> z,
                                       bool transposed) {
  check_values();
  call([&](HostComm& ranks) {
    with_vectors(ranks, 1, r, z, {"r", "z"}, [&](const double* all_r, double* all_z) {
      leaders_->apply_preconditioner({&all_r, 1}, {&all_z, 1}, transposed);
    });
  });
}

Distribution GroupSolver::distribution() {
  Distribution result;
  call([&](HostComm& ranks) {
    lead(ranks, [&] { result = leaders_->distribution(); });
    result = ranks.from_first([&] { return result; });
  });
  return result;
}

std::vector<Report> GroupSolver::solve_together(int columns, std::span<const double* const> b,
                                                std::span<double* const> x,
                                                const std::optional<Tolerances>& asked) {
  check_values();
  const Tolerances tolerances = asked.value_or(options_.tolerances);
  std::vector<Report> reports;
  call([&](HostComm& ranks) {
    const auto start = Clock::now();
    News& news = *news_.as<News>();
    Progress leaders_own{.stop = &news.stop};
    if (leaders_) {
      news.iterations = news.stop = 0;
      news.relative_residual = leaders_own.relative_residual.load();
    }
    accept(ranks, tolerances, columns);
    if (columns == 0) return;
    if (b.size() == 1 && x.size() == 1) check_apart(b[0], x[0], layout_.own.rows * columns);
    reports.resize(columns);
    const auto pass_news = [&] {
      if (leaders_) {
        news.iterations = leaders_own.iterations.load();
        news.relative_residual = leaders_own.relative_residual.load();
      }
      if (progress == nullptr) return;
      if (progress->stop != nullptr && *progress->stop != 0) news.stop = 1;
      progress->iterations = news.iterations.load();
      progress->relative_residual = news.relative_residual.load();
    };
    const Watch watch([&](std::string_view, double) { pass_news(); });
    pass_news();
    with_vectors(ranks, columns, b, x, {"b", "x"}, [&](const double* all_b, double* all_x) {
      const Scoped watched(leaders_->progress, &leaders_own);
      const auto begun = Clock::now();
      reports = leaders_->solve_together(columns, {&all_b, 1}, {&all_x, 1}, tolerances);
      const double led = seconds_since(begun);
      for (Report& report : reports) report.seconds.solve -= led / columns;
      pass_news();
    });
    pass_news();

    // What this call took beyond the leaders' own is the hand-over's.
    for (Report& report : reports) report = report_from(ranks.broadcast(bytes_of(report), 0));
    std::array most{std::exchange(unreported_upload_, 0), seconds_since(start)};
    ranks.all_reduce(std::span<double>(most), Operation::max);
    reports.front().seconds.upload += most[0];
    for (Report& report : reports) report.seconds.solve += most[1] / columns;
  });
  return reports;
}

}  // namespace rondo::detail
