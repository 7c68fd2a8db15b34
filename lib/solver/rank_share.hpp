#pragma once

#include "runtime/stream.hpp"
#include "runtime/trace.hpp"
#include "runtime/wait.hpp"
#include "solver/rank_solver.hpp"
#include "sparse/block.hpp"

namespace rondo::detail {

/// A worker's part of one of the caller's blocks.
struct RankSolver::Share {
  Share(Worker& worker, std::size_t block, CUstream_st* stream)
      : block(block), intake(worker, stream), stats(*stream_of(worker.queue())->stats) {}

  /// Runs `work`, which ends with the queue's, adds its time to `seconds`, and notes its memory.
  template <class Work>
  void measure(Worker& worker, const char* phase, double& seconds, Work work) {
    const TraceRange range(phase);
    const auto start = Clock::now();
    const std::size_t before = stats.peak = stats.bytes.load();
    work();
    worker.queue().synchronize();
    peak_bytes = std::max(peak_bytes, held_bytes + stats.peak - before);
    held_bytes += stats.bytes - before;
    seconds += seconds_since(start);
  }

  LinearSystem::Vectors fetch_null_space(Worker& worker, const NullSpace& given,
                                         std::size_t block_rows) {
    LinearSystem::Vectors vectors;
    for (int k = 0; k < given.count; ++k) {
      Buffer<double> room;
      const auto part = intake.fetch(given.vectors[block], k * block_rows + first_row, rows, room,
                                     "the null space");
      vectors.emplace_back(worker.queue(), part);
    }
    return vectors;
  }

  std::size_t block;
  std::int64_t block_rows = 0;
  std::size_t first_row = 0, rows = 0, first_entry = 0, entries = 0;
  Intake intake;
  QueueStats& stats;
  std::size_t held_bytes = 0, peak_bytes = 0;
  Seconds unreported;
  std::array<Buffer<double>, kMostColumns> b, x;  ///< Copies of host arrays.
  std::unique_ptr<WorkerSolver> solver;
  /// From one matrix to the next, as the caller's arrays may be gone. They fix the worker's rows.
  std::shared_ptr<const DeviceHints> kept_hints;
  LinearSystem::Vectors kept_null_vectors;
};

}  // namespace rondo::detail
