// Extended+i interpolation as a product of two matrices (Li, Sjoegreen and Yang, 2021). The right
// one interpolates directly: a fine point from its strongest coarse neighbours, and a coarse one
// from itself. The left one has a row's strong couplings, each less the share that the neighbour
// hands back to the row. That share needs a_ji. If the matrix is not symmetric, the mean of j's
// strong couplings to fine points stands for it, as in their extended+e.
//
// Only the largest entries of a row of the product are formed, and scaled to the sum of all. They
// are shares of magnitudes, so they stay bounded whatever new values do to the signs.

#include "amg/extended.hpp"

#include <cmath>

#include "runtime/scan.hpp"
#include "runtime/unroll.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

using Kind = ExtendedInterpolation::Kind;
using Point = ExtendedInterpolation::Point;
using Truncation = ExtendedInterpolation::Truncation;
constexpr int kWeights = ExtendedInterpolation::kMostWeights;
/// Entries of a row of the direct interpolation.
constexpr int kSources = 4;
constexpr double kLargestSum = 2;

struct alignas(16) Sources {
  Index column[kSources];  ///< Of P; -1 after the last.
};

/// A row of the direct interpolation. With no shares, it has nothing to give.
struct alignas(16) Direct {
  float share[kSources];
  /// The magnitudes of its strong couplings: the sum of those to coarse points, and the mean of
  /// the others.
  double to_coarse, to_fine;
};

/// The `N` items of the greatest positive size, the earlier first among equals. It stays in
/// registers.
template <class Item, int N>
struct Greatest {
  Item item[N];
  double size[N];

  RONDO_HD void offer(Item new_item, double new_size) {
    bool moves = false;
    RONDO_UNROLL
    for (int k = 0; k < N; ++k) {
      moves |= new_size > size[k];
      const Item old_item = item[k];
      const double old_size = size[k];
      item[k] = moves ? new_item : old_item;
      size[k] = moves ? new_size : old_size;
      new_item = moves ? old_item : new_item;
      new_size = moves ? old_size : new_size;
    }
  }
};

/// The terms of a row, summed by column. When it is full, a new column replaces a lesser one.
class Candidates {
 public:
  RONDO_HD void add(Index column, double size) {
    int slot = 0;
    while (slot < count_ && columns_[slot] != column) ++slot;
    if (slot < count_) {
      sums_[slot] += size;
      return;
    }
    if (count_ < kRoom) {
      ++count_;
    } else {
      slot = 0;
      for (int other = 1; other < kRoom; ++other) slot = sums_[other] < sums_[slot] ? other : slot;
      if (size <= sums_[slot]) return;
    }
    columns_[slot] = column;
    sums_[slot] = size;
  }

  [[nodiscard]] RONDO_HD Greatest<Index, kWeights> greatest() const {
    Greatest<Index, kWeights> best{};
    for (int slot = 0; slot < count_; ++slot) best.offer(columns_[slot], sums_[slot]);
    return best;
  }

 private:
  static constexpr int kRoom = 32;
  Index columns_[kRoom];
  double sums_[kRoom];
  int count_ = 0;
};

Buffer<Point> classify(const Pattern& a, const Strength& strength, const Numbering& coarse,
                       const std::int32_t* fields) {
  Buffer<Point> points(a.queue(), a.rows());
  Point* const point = points.data();
  const GlobalIndex* const number = coarse.of_row.data();
  const Role* const roles = strength.roles.data();
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) {
    point[i] = {number[i] >= 0            ? Kind::coarse
                : roles[i] == Role::joins ? Kind::fine
                                          : Kind::left_out,
                static_cast<std::int16_t>(fields != nullptr ? fields[i] : 0)};
  });
  return join(a.queue(), a.halo().fetch(point));
}

/// The columns of the direct interpolation's rows, for all columns of A, and P's ghosts.
Csr choose_sources(const Matrix& matrix, const std::uint8_t* strong, const Numbering& coarse) {
  const CsrView a = matrix.csr();
  const Ghosted<GlobalIndex> fetched = matrix.halo().fetch(coarse.of_row.data());
  const GhostedView<GlobalIndex> number = fetched.view();
  Buffer<GlobalIndex> lists(matrix.queue(), Offset{a.rows} * kSources);
  GlobalIndex* const list = lists.data();
  for_each(matrix.queue(), a.rows, [=] RONDO_HD(Index i) {
    Greatest<GlobalIndex, kSources> best{};
    if (number.own[i] >= 0) best.offer(number.own[i], 1);
    for (Offset k = a.offsets[i]; number.own[i] < 0 && k < a.offsets[i + 1]; ++k) {
      const GlobalIndex source = strong[k] != 0 ? number[a.columns[k]] : -1;
      if (source >= 0) best.offer(source, std::fabs(a.values[k]));
    }
    RONDO_UNROLL
    for (int s = 0; s < kSources; ++s)
      list[Offset{i} * kSources + s] = best.size[s] > 0 ? best.item[s] : -1;
  });
  Csr local;
  const Buffer<GlobalIndex> global = join(matrix.queue(), matrix.halo().fetch(list, kSources));
  localize(matrix.worker(), global, coarse.partition, local);
  return local;
}

/// The two factors.
struct Factors {
  CsrView a;
  const std::uint8_t* strong;
  const Point* points;
  const Sources* sources;
  bool symmetric;
  GhostedView<Direct> direct;

  [[nodiscard]] RONDO_HD Direct direct_row(Index i) const {
    Direct row{};
    if (points[i].kind != Kind::fine) return row;
    const Sources own = sources[i];
    double sizes[kSources]{};
    int fine = 0;
    for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (strong[k] == 0) continue;
      const Index j = a.columns[k];
      const double size = std::fabs(a.values[k]);
      const Index source = points[j].kind == Kind::coarse ? sources[j].column[0] : -1;
      (source >= 0 ? row.to_coarse : row.to_fine) += size;
      fine += source < 0 ? 1 : 0;
      RONDO_UNROLL
      for (int s = 0; s < kSources; ++s)
        sizes[s] += source >= 0 && source == own.column[s] ? size : 0;
    }
    double kept = 0;
    for (const double size : sizes) kept += size;
    RONDO_UNROLL
    for (int s = 0; s < kSources; ++s)
      row.share[s] = kept > 0 ? static_cast<float>(sizes[s] / kept) : 0;
    if (kept == 0) row.to_coarse = 0;
    row.to_fine /= Max{}(fine, 1);
    return row;
  }

  /// Calls `add(column of P, size)` for the terms of a fine row of the product, and returns what
  /// its weights must add up to. The error at a point that is left out counts as 0.
  template <class Add>
  RONDO_HD double terms(Index i, Add add) const {
    const std::int16_t field = points[i].field;
    double row_sum = 0;
    double taken = 0;
    for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const Index j = a.columns[k];
      const double value = a.values[k];
      const Point point = points[j];
      if (point.kind == Kind::left_out || point.field != field) continue;
      row_sum += value;
      if (strong[k] == 0) continue;
      const Sources theirs = sources[j];
      if (point.kind == Kind::coarse) {
        add(theirs.column[0], std::fabs(value));
        taken += value;
        continue;
      }
      const Direct row = direct[j];
      if (row.to_coarse == 0) continue;
      const double back = symmetric ? std::fabs(value) : row.to_fine;
      const double passed = value * (row.to_coarse / (row.to_coarse + back));
      taken += passed;
      RONDO_UNROLL
      for (int s = 0; s < kSources; ++s) {
        if (theirs.column[s] >= 0) add(theirs.column[s], std::fabs(passed) * row.share[s]);
      }
    }
    return taken == 0 ? 0 : 1 / std::fmax(1 - row_sum / taken, 1 / kLargestSum);
  }
};

/// Fills `factors.direct` from these, which must outlive its use.
struct DirectRows {
  Buffer<Direct> own;
  Ghosted<Direct> all;
};

DirectRows find_direct_rows(const Matrix& a, Factors& factors) {
  DirectRows rows{Buffer<Direct>(a.queue(), a.rows())};
  Direct* const own = rows.own.data();
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) { own[i] = factors.direct_row(i); });
  rows.all = a.halo().fetch(own);
  factors.direct = rows.all.view();
  return rows;
}

/// Lists each row's columns in global order, with room for `kWeights` a row, and counts them.
void choose_weights(Queue& queue, Factors factors, LocalToGlobal global, Truncation truncation,
                    Index* lists, Offset* lengths) {
  for_each(queue, factors.a.rows, [=] RONDO_HD(Index i) {
    Candidates met;
    const auto add = [&](Index column, double size) { met.add(column, size); };
    if (factors.points[i].kind == Kind::coarse) add(factors.sources[i].column[0], 1);
    if (factors.points[i].kind == Kind::fine) factors.terms(i, add);

    const Greatest<Index, kWeights> best = met.greatest();
    int kept = 0;
    RONDO_UNROLL
    for (int k = 0; k < kWeights; ++k)
      kept += k < truncation.most && best.size[k] > truncation.least * best.size[0];
    lengths[i] = kept;
    RONDO_UNROLL
    for (int k = 0; k < kWeights; ++k) {
      if (k >= kept) continue;
      int place = 0;
      RONDO_UNROLL
      for (int other = 0; other < kWeights; ++other)
        place += other < kept && global(best.item[other]) < global(best.item[k]);
      lists[Offset{i} * kWeights + place] = best.item[k];
    }
  });
}

Pattern choose_pattern(const Matrix& a, Factors factors, const Partition& coarse,
                       Truncation truncation, Buffer<GlobalIndex> ghosts) {
  Queue& queue = a.queue();
  const int id = a.worker().id();
  const DirectRows direct = find_direct_rows(a, factors);
  Csr csr{.offsets = Buffer<Offset>(queue, a.rows() + 1), .ghosts = std::move(ghosts)};
  Buffer<Index> lists(queue, Offset{a.rows()} * kWeights);
  choose_weights(queue, factors,
                 {coarse.first(id), static_cast<Index>(coarse.count(id)), csr.ghosts.data()},
                 truncation, lists.data(), csr.offsets.data());
  csr.columns = Buffer<Index>(queue, counts_to_offsets(queue, csr.offsets));
  const Offset* const offsets = csr.offsets.data();
  const Index* const listed = lists.data();
  Index* const columns = csr.columns.data();
  for_each(queue, std::ssize(lists), [=] RONDO_HD(Offset at) {
    const Offset to = offsets[at / kWeights] + at % kWeights;
    if (to < offsets[at / kWeights + 1]) columns[to] = listed[at];
  });
  return {a.worker(), a.row_partition(), coarse, std::move(csr)};
}

const Sources* as_sources(const Buffer<Index>& columns) {
  return reinterpret_cast<const Sources*>(columns.data());
}

}  // namespace

ExtendedInterpolation::ExtendedInterpolation(const Matrix& a, const Strength& strength,
                                             const Numbering& coarse, const std::int32_t* fields,
                                             bool symmetric, Truncation truncation)
    : symmetric_(symmetric),
      strong_(a.queue(), strength.strong),
      points_(classify(a, strength, coarse, fields)) {
  Csr direct = choose_sources(a, strong_.data(), coarse);
  sources_ = std::move(direct.columns);
  matrix_.emplace(
      choose_pattern(a, {a.csr(), strong_.data(), points_.data(), as_sources(sources_), symmetric},
                     coarse.partition, truncation, std::move(direct.ghosts)));
}

void ExtendedInterpolation::follow(const Matrix& a, const double*) {
  Factors factors{a.csr(), strong_.data(), points_.data(), as_sources(sources_), symmetric_};
  const DirectRows direct = find_direct_rows(a, factors);
  const CsrView p = matrix_->Pattern::csr();
  float* const weights = matrix_->values().data();
  for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) {
    const Offset start = p.offsets[i];
    const Offset length = p.length(i);
    if (factors.points[i].kind == Kind::coarse) weights[start] = 1;
    if (factors.points[i].kind != Kind::fine) return;
    Index kept[kWeights];
    double sizes[kWeights]{};
    RONDO_UNROLL
    for (int k = 0; k < kWeights; ++k) kept[k] = k < length ? p.columns[start + k] : -1;
    const double sum = factors.terms(i, [&](Index column, double size) {
      RONDO_UNROLL
      for (int k = 0; k < kWeights; ++k) sizes[k] += kept[k] == column ? size : 0;
    });
    double total = 0;
    for (const double size : sizes) total += size;
    RONDO_UNROLL
    for (int k = 0; k < kWeights; ++k) {
      const double share = total > 0 ? sizes[k] / total : 1.0 / static_cast<double>(length);
      if (k < length) weights[start + k] = static_cast<float>(sum * share);
    }
  });
}

double ExtendedInterpolation::known_bound() const { return 2 * kLargestSum; }

}  // namespace rondo::detail
