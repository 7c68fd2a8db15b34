#include "amg/prolongator.hpp"

#include <cfloat>
#include <cmath>

#include "amg/row_walk.hpp"

namespace rondo::detail {
namespace {

/// Above the usual 4/3, because D overstates the spectrum that smoothing must damp.
constexpr double kOmega = 1.6;

/// Gives `Prolongator::aggregate_of_`, and lists P's ghosts.
Buffer<Index> find_aggregates(const Pattern& a, const Aggregates& aggregates, int m,
                              Buffer<GlobalIndex>& ghosts) {
  Csr local;
  const Buffer<GlobalIndex> global = join(a.queue(), a.halo().fetch(aggregates.of_row.data()));
  localize(a.worker(), global, aggregates.partition, local);
  if (m == 1) {
    ghosts = std::move(local.ghosts);
    return std::move(local.columns);
  }
  ghosts = {a.queue(), local.ghosts.size() * m};
  const GlobalIndex* const aggregate = local.ghosts.data();
  GlobalIndex* const column = ghosts.data();
  for_each(a.queue(), std::ssize(ghosts),
           [=] RONDO_HD(Index k) { column[k] = aggregate[k / m] * m + k % m; });
  Index* const target = local.columns.data();
  for_each(a.queue(), std::ssize(global), [=] RONDO_HD(Index j) {
    if (target[j] >= 0) target[j] *= m;
  });
  return std::move(local.columns);
}

/// Computes a row's entries for one mode.
struct RowWeights {
  AggregatedRows matrix;
  const double* l1;
  double omega;
  int m;
  const double* modes;  ///< Null for a constant.
  const double* inverses;
  BasicCsrView<float> p;
  float* weights;

  /// Row j of B R^-1, for the aggregate `target`.
  [[nodiscard]] RONDO_HD double tentative(Index j, Index target, int v) const {
    if (modes == nullptr) return 1;
    double sum = 0;
    for (int u = 0; u <= v; ++u)
      sum += modes[Offset{j} * m + u] * inverses[Offset{target + u} * m + v];
    return sum;
  }

  /// Of a row, for the aggregate `target`, whose terms of AT add up to `sum`.
  [[nodiscard]] RONDO_HD float weight(Index row, Index target, int v, double sum) const {
    const double step = l1[row] == 0 ? 0 : omega / l1[row];
    const double unsmoothed = target == matrix.aggregate_of[row] ? tentative(row, target, v) : 0;
    // Smoothing by A^T leaves a float's range where the sizes of A's rows differ by as much.
    return std::fmax(std::fmin(static_cast<float>(unsmoothed - step * sum), FLT_MAX), -FLT_MAX);
  }

  /// Takes the row's aggregates a few at a time so that they stay in registers.
  RONDO_HD void operator()(Offset thread) const {
    constexpr int kAtOnce = 8;
    const auto row = static_cast<Index>(m == 1 ? thread : thread / m);
    const auto v = static_cast<int>(thread - Offset{row} * m);
    const Offset start = p.offsets[row];
    const int count = static_cast<int>(p.length(row)) / m;
    const Index own = matrix.aggregate_of[row];
    for (int first = 0; first < count; first += kAtOnce) {
      Index kept[kAtOnce];
      double sums[kAtOnce];
      for (int u = 0; u < kAtOnce; ++u) {
        kept[u] = first + u < count ? p.columns[start + (first + u) * m] : -1;
        sums[u] = 0;
      }
      matrix.walk(row, [&](Index j, Index target, double value) {
        if (target < 0) return;
        bool is_kept = false;
        for (const Index one : kept) is_kept |= one == target;
        for (int slot = 0; count > kAtOnce && !is_kept && slot < count; ++slot) {
          is_kept = p.columns[start + slot * m] == target;
        }
        const Index to = is_kept ? target : own;
        const double term = value * tentative(j, to, v);
        for (int u = 0; u < kAtOnce; ++u) sums[u] += kept[u] == to ? term : 0;
      });
      RONDO_UNROLL
      for (int u = 0; u < kAtOnce; ++u) {
        if (kept[u] >= 0) weights[start + (first + u) * m + v] = weight(row, kept[u], v, sums[u]);
      }
    }
  }

#ifdef __CUDACC__
  __device__ void by_warp(Offset item, int lane) const {
    const auto row = static_cast<Index>(item / m);
    const auto v = static_cast<int>(item % m);
    const int count = static_cast<int>(p.length(row)) / m;
    if (count == 0) return;
    const Offset at = p.offsets[row] + lane * m;
    const Index kept = lane < count ? p.columns[at] : -1;
    const Index own = matrix.aggregate_of[row];
    double sum = 0;
    matrix.walk_by_warp(row, lane, [&](Index j, Index target, double value) {
      Index to = target < 0 ? -1 : own;
      for (int slot = 0; slot < count; ++slot) {
        if (__shfl_sync(kAllLanes, kept, slot) == target) to = target;
      }
      broadcast_each(to, to < 0 ? 0 : value * tentative(j, to, v),
                     [&](Index theirs, double term) { sum += kept == theirs ? term : 0; });
    });
    if (kept >= 0) weights[at + v] = weight(row, kept, v, sum);
  }
#endif
};

}  // namespace

Prolongator::Prolongator(const Matrix& a, const Aggregates& aggregates, const Modes& modes,
                         const Tentative& tentative, bool smoothed)
    : is_constant_(modes.constant), mode_count_(modes.count), smoothed_(smoothed) {
  Worker& worker = a.worker();
  Queue& queue = worker.queue();
  const Partition coarse = aggregates.partition.times(mode_count_);
  Csr csr;
  aggregate_of_ = find_aggregates(a, aggregates, mode_count_, csr.ghosts);
  choose_columns(a, aggregate_of_.data(), mode_count_, smoothed, coarse, csr);
  matrix_.emplace(Pattern(worker, a.row_partition(), coarse, std::move(csr)));
  if (modes.constant) return;
  modes_ = join(queue, a.halo().fetch(modes.values.data(), mode_count_));
  inverses_ = join(queue, matrix_->halo().fetch(tentative.inverses.data(), mode_count_));
}

void Prolongator::follow(const Matrix& a, const double* l1) {
  for_each_of_rows(a, mode_count_,
                   RowWeights{{a.csr(), aggregate_of_.data()},
                              l1,
                              smoothed_ ? kOmega : 0,
                              mode_count_,
                              modes_.data(),
                              inverses_.data(),
                              matrix_->csr(),
                              matrix_->values().data()});
}

}  // namespace rondo::detail
