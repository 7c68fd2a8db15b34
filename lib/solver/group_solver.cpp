#include "solver/group_solver.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "comm/team_core.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "runtime/wait.hpp"
#include "solver/hint_intake.hpp"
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

}  // namespace

bool GroupSolver::suits(RankGroups& groups, const std::vector<Rows>& blocks,
                        const SolverOptions& options) {
  bool all_suit = false;
  groups.ranks().run([&](HostComm& ranks) {
    all_suit = ranks.all(
        blocks.size() == 1 && !options.preconditioner.apply && options.hints.fields.empty() &&
        options.hints.points.empty() && options.hints.schur.empty() &&
        options.hints.schur_diagonal.empty() &&
        (groups.are_consecutive() ||
         (!options.reproducible && blocks[0].count % std::max(options.block_size, 1) == 0)));
  });
  return all_suit;
}

GroupSolver::GroupSolver(const Team& team, const Rows& block, const SolverOptions& options)
    : team_(team),
      groups_(*RankGroups::of(team)),
      callers_(options.streams.empty() ? nullptr : options.streams.front()) {
  blocks_ = 1;
  call([&](HostComm& ranks) {
    tolerances_ = accept(ranks, options, true).tolerances;
    set_up(ranks, block, options);
  });
}

void GroupSolver::call(const std::function<void(HostComm&)>& work) {
  const NoTraps no_traps;
  groups_.ranks().run([&](HostComm& ranks) {
    if (groups_.device().is_gpu() && (callers_ != nullptr || gpu_in_use())) {
      follow(*stream_of(queue()), callers_);
      queue().synchronize();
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

Queue& GroupSolver::queue() { return queue_ ? *queue_ : queue_.emplace(groups_.device()); }

bool GroupSolver::is_on_gpu(const void* array) const {
  return groups_.device().is_gpu() && gpu_holding(array);
}

template <class T>
void GroupSolver::copy(T* to, const T* from, std::int64_t count, const char* name) {
  if (count == 0) return;
  if (to == nullptr || from == nullptr) reject("{} is a null pointer", name);
  if (!is_on_gpu(to) && !is_on_gpu(from)) return void(std::copy_n(from, count, to));
  queue().copy(View(to, count), View(from, count));
  queue().synchronize();
}

template <class T>
const T* GroupSolver::on_host(const T* array, std::int64_t count, std::vector<T>& room,
                              const char* name) {
  if (array != nullptr && !is_on_gpu(array)) return array;
  room.resize(count);
  copy(room.data(), array, count, name);
  return room.data();
}

void GroupSolver::set_up(HostComm& ranks, const Rows& block, SolverOptions options) {
  const auto start = Clock::now();
  const auto offset = [&](std::int64_t row) -> Offset {
    if (block.count == 0) return 0;
    return visit_indices(block.offsets, block.wide_offsets, [&]<class T>(const T* offsets) {
      T value = 0;
      copy(&value, offsets == nullptr ? nullptr : offsets + row, 1, "offsets");
      return Offset{value} - block.base;
    });
  };
  check_block(block, offset);
  layout_ = {groups_.leaders(), ranks.all_gather(BlockSize{block.count, offset(block.count)}),
             ranks.id()};
  if (groups_.leaders_team() && !groups_.are_consecutive()) {
    row_names_ = std::make_shared<const std::vector<GlobalIndex>>(layout_.users_rows());
  }
  const bool wide = ranks.any(block.wide_columns) || layout_.all_rows() >= INT32_MAX - 1;
  const int width = wide ? 8 : 4;
  const int base = ranks.all_reduce(block.base, Operation::max);
  const auto [rows, entries] = layout_.group;
  const int vectors =
      std::max(options.null_space.count, 0) + std::max(options.near_null_space.count, 0);

  // Offsets, values, vectors, and last the columns, which may be narrow.
  const SharedMemory matrix(ranks, groups_.leader(),
                            8 * (rows + 1 + entries + vectors * rows) + width * entries);
  auto* const offsets = matrix.as<std::int64_t>();
  double* const values = matrix.as<double>() + rows + 1;
  matrix.touch(values + layout_.before.entries, sizeof *values * layout_.own.entries);
  copy(values + layout_.before.entries, block.values, layout_.own.entries, "values");
  double* next = values + entries;
  next = put_vectors(next, options.null_space.count, options.null_space.vectors, "the null space");
  void* const columns = put_vectors(next, options.near_null_space.count,
                                    options.near_null_space.vectors, "the near null space");
  matrix.touch(static_cast<char*>(columns) + width * layout_.before.entries,
               width * layout_.own.entries);
  put_pattern(block, offsets, columns, wide, base);
  news_ = {ranks, groups_.leader(), sizeof(News)};
  vectors_ = {ranks, groups_.leader(), 2 * sizeof(double) * rows};
  unreported_upload_ = seconds_since(start);

  options.streams.clear();
  lead(ranks, [&, rows = rows] {
    matrix.touch();
    offsets[0] = base;
    const Rows joined = visit_indices(
        columns, wide, [&](const auto* typed) { return Rows(rows, offsets, typed, values, base); });
    leaders_ = std::make_unique<RankSolver>(*groups_.leaders_team(), std::vector{joined}, options);
  });
}

void GroupSolver::put_pattern(const Rows& block, std::int64_t* offsets, void* columns, bool wide,
                              int base) {
  const auto [rows, entries] = layout_.own;
  if (rows == 0) return;
  visit_indices(block.offsets, block.wide_offsets, [&, rows = rows]<class T>(const T* given) {
    std::vector<T> room;
    const T* const own = on_host(given, rows + 1, room, "offsets");
    const Offset shift = layout_.before.entries + base - block.base;
    std::transform(own + 1, own + rows + 1, offsets + layout_.before.rows + 1,
                   [&](Offset one) { return std::min(one, INT64_MAX / 2) + shift; });
  });
  visit_indices(block.columns, block.wide_columns, [&, count = entries]<class T>(const T* given) {
    std::vector<T> room;
    const T* const own = on_host(given, count, room, "columns");
    visit_indices(columns, wide, [&]<class Ours>(const Ours* all) {
      Ours* const ours = const_cast<Ours*>(all) + layout_.before.entries;
      layout_.renumber(own, block.base, [&](Offset k, GlobalIndex column) {
        ours[k] = static_cast<Ours>(
            std::min<GlobalIndex>(column + base, std::numeric_limits<Ours>::max()));
      });
    });
  });
}

double* GroupSolver::put_vectors(double* room, int count, std::vector<const double*>& vectors,
                                 const char* name) {
  if (count <= 0) return room;
  const double* const own = std::exchange(vectors.front(), room);
  for (int k = 0; k < count; ++k, room += layout_.group.rows) {
    copy(room + layout_.before.rows, own == nullptr ? nullptr : own + k * layout_.own.rows,
         layout_.own.rows, name);
  }
  return room;
}

const double* GroupSolver::put_values(HostComm& ranks, std::span<const double* const> values) {
  const auto start = Clock::now();
  if (values_.empty()) values_ = {ranks, groups_.leader(), sizeof(double) * layout_.group.entries};
  check_count(values.size(), "update_values");
  if (is_on_gpu(values[0])) values_.page_lock(groups_.device());
  copy(values_.as<double>() + layout_.before.entries, values[0], layout_.own.entries, "values");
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

void GroupSolver::with_vectors(HostComm& ranks, std::span<const double* const> in,
                               std::span<double* const> out, std::array<const char*, 2> names,
                               const std::function<void(const double*, double*)>& work) {
  check_count(in.size(), names[0]);
  check_count(out.size(), names[1]);
  if (is_on_gpu(in[0]) || is_on_gpu(out[0])) vectors_.page_lock(groups_.device());
  auto* const all_in = vectors_.as<double>();
  double* const all_out = all_in + layout_.group.rows;
  const std::int64_t first = layout_.before.rows;
  copy(all_in + first, in[0], layout_.own.rows, names[0]);
  copy<double>(all_out + first, out[0], layout_.own.rows, names[1]);
  lead(ranks, [&] { work(all_in, all_out); });
  copy<double>(out[0], all_out + first, layout_.own.rows, names[1]);
}

void GroupSolver::apply_preconditioner(std::span<const double* const> r,
                                       std::span<double* const> z) {
  check_values();
  call([&](HostComm& ranks) {
    with_vectors(ranks, r, z, {"r", "z"}, [&](const double* all_r, double* all_z) {
      leaders_->apply_preconditioner({&all_r, 1}, {&all_z, 1});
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

Report GroupSolver::solve(std::span<const double* const> b, std::span<double* const> x,
                          const std::optional<Tolerances>& asked) {
  check_values();
  const Tolerances tolerances = asked.value_or(tolerances_);
  Report report;
  call([&](HostComm& ranks) {
    const auto start = Clock::now();
    News& news = *news_.as<News>();
    Progress leaders_own{.stop = &news.stop};
    if (leaders_) news.iterations = news.stop = 0;
    accept(ranks, tolerances);
    if (layout_.own.rows > 0 && b.size() == 1 && x.size() == 1 && b[0] == x[0])
      reject("b and x must be different arrays");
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
    with_vectors(ranks, b, x, {"b", "x"}, [&](const double* all_b, double* all_x) {
      const Scoped watched(leaders_->progress, &leaders_own);
      const auto begun = Clock::now();
      report = leaders_->solve({&all_b, 1}, {&all_x, 1}, tolerances);
      report.seconds.solve -= seconds_since(begun);
      pass_news();
    });
    pass_news();

    // What this call took beyond the leaders' own is the hand-over's.
    report = report_from(ranks.broadcast(bytes_of(report), 0));
    std::array most{std::exchange(unreported_upload_, 0), seconds_since(start)};
    ranks.all_reduce(std::span<double>(most), Operation::max);
    report.seconds.upload += most[0];
    report.seconds.solve += most[1];
  });
  return report;
}

}  // namespace rondo::detail
