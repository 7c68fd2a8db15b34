#include "solver/rank_solver.hpp"

#include <array>
#include <utility>

#include "comm/rank_groups.hpp"
#include "comm/team_core.hpp"
#include "runtime/fail.hpp"
#include "solver/attempts.hpp"
#include "solver/hint_intake.hpp"
#include "solver/rank_share.hpp"

namespace rondo::detail {

Team RankSolver::team_for(MPI_Comm comm, const std::vector<Rows>& blocks,
                          const SolverOptions& options) {
  const NoTraps no_traps;
  TeamOptions placed = options.team;
  if (placed.devices == 0 && placed.gpus.empty()) {
    const bool may_use_gpus = placed.backend != Backend::host && !blocks.empty();
    // A look at a pointer starts CUDA.
    if (may_use_gpus) prepare_cuda(placed.set_variable, static_cast<int>(blocks.size()));
    std::optional<int> first = may_use_gpus ? gpu_holding(blocks[0].offsets) : std::nullopt;
    if (may_use_gpus && !first && blocks.size() == 1) first = gpu_in_use();
    for (std::size_t k = 0; first && k < blocks.size(); ++k) {
      placed.gpus.push_back(gpu_holding(blocks[k].offsets).value_or(gpu_in_use().value_or(*first)));
    }
    if (!first) placed.devices = std::max(static_cast<int>(blocks.size()), 1);
  }
  return RankGroups::team_for(comm, options.team, placed, !options.preconditioner.apply);
}

RankSolver::RankSolver(const Team& team, const std::vector<Rows>& blocks,
                       const SolverOptions& options)
    : team_(team), has_matrix_(true) {
  set_up(blocks.size(), options, true,
         [&](Worker& worker, Share& share, const SolverOptions& valid, LoopMode loop) {
           set_up_rows(worker, share, blocks[share.block], valid, loop);
         });
}

RankSolver::RankSolver(const Team& team, const MatrixFree& a, const SolverOptions& options)
    : team_(team) {
  set_up(
      a.rows.size(), options, a.function.capturable,
      [&](Worker& worker, Share& share, const SolverOptions& valid, LoopMode loop) {
        if (std::ssize(a.rows) != team_.local_workers() || !a.function.apply) {
          reject(
              "an operator needs a function, and a count of rows for each of the rank's {} workers",
              team_.local_workers());
        }
        Partition partition = partition_of(worker, a.rows[share.block]);
        share.rows = share.block_rows = a.rows[share.block];
        share.measure(worker, "setup", share.unreported.setup, [&] {
          share.solver = std::make_unique<WorkerSolver>(
              valid, loop, team_.info(), nullptr,
              as_operator(worker, std::move(partition), a.function),
              share.fetch_null_space(worker, options.null_space, share.rows), RawHints{});
        });
      });
}

RankSolver::~RankSolver() = default;

WorkerSolver& RankSolver::solver_of(int local_id) const { return *shares_.at(local_id)->solver; }

void RankSolver::set_up(
    std::size_t blocks, const SolverOptions& options, bool capturable,
    const std::function<void(Worker&, Share&, const SolverOptions&, LoopMode)>& make) {
  const NoTraps no_traps;
  blocks_ = blocks;
  shares_.resize(team_.local_workers());
  capturable = capturable && (!options.preconditioner.apply || options.preconditioner.capturable);
  team_.run([&](Worker& worker) {
    if (blocks != 1 && blocks != shares_.size()) {
      reject("a rank with {} workers gives one block of rows or one for each, not {}",
             shares_.size(), blocks);
    }
    const SolverOptions valid = accept(host_comm(worker), options, capturable);
    if (!capturable && options.team.loop.value_or(LoopMode::stream) != LoopMode::stream) {
      reject("the {} loop cannot hold a function that is not capturable",
             to_string(*options.team.loop));
    }
    const std::size_t block = blocks == 1 ? 0 : worker.local_id();
    auto& share = shares_[worker.local_id()];
    if (!share || share->block != block) {
      share = std::make_unique<Share>(worker, block,
                                      options.streams.empty() ? nullptr : options.streams[block]);
    }
    share->intake.follow_caller();
    const bool may_reside =
        core_of(team_).asked_loop().value_or(LoopMode::resident) == LoopMode::resident &&
        worker.team_size() == 1 && !options.reproducible &&
        team_.info().loop == LoopMode::while_node;
    make(worker, *share, valid,
         !capturable  ? LoopMode::stream
         : may_reside ? LoopMode::resident
                      : team_.info().loop);
  });
  options_ = with_short_paths(options);
}

void RankSolver::set_up_rows(Worker& worker, Share& share, const Rows& block,
                             const SolverOptions& options, LoopMode loop) {
  const auto offset = [&](std::int64_t row) { return share.intake.offset(block, row); };
  check_block(block, offset);

  // One block for several workers is cut where entries and rows balance.
  const int parts = blocks_ == 1 ? team_.local_workers() : 1;
  const int node = std::max(options.block_size, 1);
  const auto cut = [&](int part) {
    if (part == 0 || part == parts) return part == 0 ? 0 : block.count;
    const Offset wanted = (offset(block.count) + block.count) / parts * part;
    std::int64_t low = 0;
    for (std::int64_t high = block.count / node; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      const std::int64_t row = middle * node;
      offset(row) + row < wanted ? low = middle + 1 : high = middle;
    }
    return low * node;
  };
  const int part = blocks_ == 1 ? worker.local_id() : 0;
  const std::int64_t first = share.kept_hints ? share.first_row : cut(part);
  const std::int64_t last = share.kept_hints ? first + share.rows : cut(part + 1);
  if (last < first || offset(first) < 0 || offset(last) < offset(first))
    reject("offsets must not fall");
  const Partition partition = partition_of(worker, last - first);
  share.block_rows = block.count;
  share.first_row = first;
  share.rows = last - first;
  share.first_entry = offset(first);
  share.entries = offset(last) - offset(first);

  RowsRoom room;
  RawRows raw;
  LinearSystem::Vectors null_vectors;
  RawHints hints;
  share.measure(worker, "upload", share.unreported.upload, [&] {
    raw = share.intake.fetch(block, first, last - first, room);
    if (share.kept_hints) {
      hints.checked = share.kept_hints;
      for (const Buffer<double>& one : share.kept_null_vectors)
        null_vectors.emplace_back(worker.queue(), one.view());
      return;
    }
    null_vectors = share.fetch_null_space(worker, options.null_space, block.count);
    hints = fetch_hints(share.intake, options,
                        {share.block, block.count, first, last - first, part + 1 == parts,
                         partition.first(worker.id())});
  });
  worker.barrier();
  share.measure(worker, "setup", share.unreported.setup, [&] {
    auto assembly = std::make_unique<Assembly>(worker, partition, raw, true);
    room = {.values = std::move(room.values)};
    share.solver =
        std::make_unique<WorkerSolver>(options, loop, team_.info(), std::move(assembly), nullptr,
                                       std::move(null_vectors), std::move(hints));
    room = {};
    share.kept_null_vectors.clear();
  });
}

void RankSolver::update_values(std::span<const double* const> values) { take_values(values, {}); }

void RankSolver::take_values(std::span<const double* const> values, std::optional<bool> stays) {
  const NoTraps no_traps;
  if (!has_matrix_) reject("a solver that was made from an operator has no values to update");
  lacks_values_ = true;
  team_.run([&](Worker& worker) {
    check_count(values.size(), "update_values");
    Share& share = *shares_[worker.local_id()];
    share.intake.follow_caller();
    Buffer<double> room;
    View<const double> mine;
    share.measure(worker, "upload", share.unreported.upload, [&] {
      mine =
          share.intake.fetch(values[share.block], share.first_entry, share.entries, room, "values");
    });
    take_options(worker, true);
    share.measure(worker, "setup", share.unreported.setup, [&] {
      share.solver->update_values(mine, stays);
      room = {};
    });
  });
  lacks_values_ = has_new_options_ = false;
}

void RankSolver::with_vectors(Worker& worker, std::span<const double* const> in,
                              std::span<double* const> out, std::array<const char*, 2> names,
                              ColumnBatch batch, int count,
                              const std::function<void(const ColumnBatch&)>& work) {
  check_count(in.size(), names[0]);
  check_count(out.size(), names[1]);
  Share& share = *shares_[worker.local_id()];
  share.intake.follow_caller();
  double* const users = out[share.block];
  const auto start = [&](int k) { return (batch.first + k) * share.block_rows + share.first_row; };
  for (int k = 0; k < count; ++k) {
    batch.b.push_back(
        share.intake.fetch(in[share.block], start(k), share.rows, share.b.at(k), names[0]).data());
    batch.x.push_back(const_cast<double*>(
        share.intake.fetch<double>(users, start(k), share.rows, share.x.at(k), names[1]).data()));
  }
  work(batch);
  for (int k = 0; k < count && share.rows > 0; ++k)
    worker.queue().copy(View(users + start(k), share.rows), View(batch.x[k], share.rows));
}

void RankSolver::apply_preconditioner(std::span<const double* const> r, std::span<double* const> z,
                                      bool transposed) {
  const NoTraps no_traps;
  check_values();
  apply_options();
  team_.run([&](Worker& worker) {
    with_vectors(worker, r, z, {"r", "z"}, {}, 1, [&](const ColumnBatch& own) {
      solver_of(worker.local_id()).apply_preconditioner(own.b[0], own.x[0], transposed);
    });
    worker.queue().synchronize();
  });
}

void RankSolver::resume(const SolverMemory& memory, std::span<const double* const> values) {
  const NoTraps no_traps;
  apply_options();
  team_.run([&](Worker& worker) { solver_of(worker.local_id()).recall_choice(memory); });
  team_.run([&](Worker& worker) { solver_of(worker.local_id()).recall_transposed_parts(memory); });
  if (memory.counts.updated) take_values(values, memory.staleness.age > 0);
  team_.run([&](Worker& worker) { solver_of(worker.local_id()).recall_counts(memory); });
}

void RankSolver::recall_solution(std::span<const double* const> x, bool is_transposed) {
  const NoTraps no_traps;
  apply_options();
  team_.run([&](Worker& worker) {
    check_count(x.size(), "x");
    Share& share = *shares_[worker.local_id()];
    share.intake.follow_caller();
    share.measure(worker, "setup", share.unreported.setup, [&] {
      const auto own =
          share.intake.fetch(x[share.block], share.first_row, share.rows, share.x[0], "x");
      share.solver->recall_solution(const_cast<double*>(own.data()), is_transposed);
    });
  });
}

Distribution RankSolver::distribution() {
  Distribution result;
  team_.run([&](Worker& worker) {
    Matrix* const a = solver_of(worker.local_id()).a().matrix();
    if (a == nullptr) return;
    const auto sources =
        std::ranges::count_if(a->halo().scatter().neighbours(),
                              [](const Neighbour& one) { return one.received.count > 0; });
    std::array<std::int64_t, 3> total{std::ssize(a->ghosts()), sources, a->nonzeros()};
    auto most = total;
    host_comm(worker).all_reduce(std::span<std::int64_t>(total), Operation::plus);
    host_comm(worker).all_reduce(std::span<std::int64_t>(most), Operation::max);
    if (worker.local_id() != 0) return;
    result = {total[0], most[0], most[1],
              static_cast<double>(most[2] * worker.team_size()) / total[2]};
  });
  return result;
}

void RankSolver::add_costs(Worker& worker, const Share& share, Seconds seconds,
                           std::span<Report> reports) {
  for (const Report& report : reports) seconds.solve -= report.seconds.setup;
  seconds.solve /= static_cast<double>(reports.size());
  for (Report& report : reports) {
    std::array most{std::exchange(seconds.upload, 0),
                    std::exchange(seconds.setup, 0) + report.seconds.setup, seconds.solve,
                    static_cast<double>(share.peak_bytes)};
    if (worker.team_size() > 1)
      host_comm(worker).all_reduce(std::span<double>(most), Operation::max);
    report.seconds = {most[0], most[1], most[2]};
    report.peak_bytes = static_cast<std::size_t>(most[3]);
  }
}

// The batches are as few and as even as can be.
std::vector<Report> RankSolver::solve_together(int columns, std::span<const double* const> b,
                                               std::span<double* const> x,
                                               const std::optional<Tolerances>& asked) {
  const NoTraps no_traps;
  check_values();
  complete_set_up(&stop_flag_of(progress));
  const Tolerances tolerances = asked.value_or(options_.tolerances);
  std::vector<Report> results;
  team_.run([&](Worker& worker) {
    accept(host_comm(worker), tolerances, columns);
    Share& share = *shares_[worker.local_id()];
    int batches = columns / kMostColumns + (columns % kMostColumns > 0 ? 1 : 0);
    bool has_stopped = !share.solver->is_set_up();
    for (int first = 0, most = 0; batches > 0; --batches) {
      const int count = (columns - first - 1) / batches + 1;
      most = std::max(most, count);
      Seconds seconds = std::exchange(share.unreported, {});
      std::vector<Report> reports;
      share.measure(worker, "solve", seconds.solve, [&] {
        if (has_stopped) return reports.assign(count, share.solver->stopped_report(tolerances));
        with_vectors(worker, b, x, {"b", "x"}, {first, most}, count, [&](const ColumnBatch& own) {
          check_apart(b[share.block], x[share.block], share.block_rows * columns);
          if (columns == 1)
            return reports.push_back(share.solver->solve(own.b[0], own.x[0], tolerances, progress));
          reports = share.solver->solve_together(own, tolerances, progress);
        });
      });
      has_stopped = std::ranges::any_of(reports, is_stopped);
      add_costs(worker, share, seconds, reports);
      if (worker.local_id() == 0) std::ranges::move(reports, std::back_inserter(results));
      first += count;
    }
  });
  for (Report& result : results) {
    if (core_of(team_).asked_loop() != LoopMode::resident || result.loop == LoopMode::resident)
      continue;
    result.warnings.push_back(fmt::format(
        "The loop was {}. The resident one is for cg with jacobi or none, not reproducible, on one "
        "GPU whose shared memory holds the matrix.",
        to_string(result.loop)));
  }
  return results;
}

}  // namespace rondo::detail
