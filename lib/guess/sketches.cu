#include "guess/sketches.hpp"

#include <algorithm>

#include "comm/host_comm.hpp"
#include "krylov/norm.hpp"
#include "op/product.hpp"
#include "runtime/atomic.hpp"
#include "runtime/preloaded.hpp"
#include "runtime/scan.hpp"
#include "runtime/unroll.hpp"
#include "sparse/hash.hpp"
#include "sparse/row_entries.hpp"

namespace rondo::detail {
namespace {

/// A prime, so that no grid's lines fall into one bucket.
constexpr GlobalIndex kBuckets = 509;
constexpr GlobalIndex kMostSlotsABucket = 32;
/// b and the residual come first.
constexpr int kMostSketches = 2 + kMostEarlierSolutions;
constexpr double kFixedOne = 0x1p56;

/// Where the rows of some sketches go.
struct SketchTable {
  std::int64_t* sums;
  Index slots;
  Index first_slot;  ///< That of the worker's first row.
  GlobalIndex first_row;

  [[nodiscard]] RONDO_HD double signed_one(Index i) const {
    return splitmix64(first_row + i) >> 63 == 0 ? kFixedOne : -kFixedOne;
  }
  /// Only invalid input is out of range.
  RONDO_HD static std::int64_t term(double value, double weight, double unit, double signed_one) {
    const double scaled = value * weight * unit * signed_one;
    return std::fabs(scaled) <= 16 * kFixedOne ? static_cast<std::int64_t>(scaled) : 0;
  }
  RONDO_HD void add(int sketch, Index i, std::int64_t terms) const {
    atomic_add(sums + sketch * slots + (static_cast<unsigned>(i) + first_slot) % slots, terms);
  }
};

/// Gives the squares of the plain residual, of the scaled one, and of Db.
struct SketchStart {
  struct Row {
    double b, weight;
  };
  const double *b, *weights;
  Scaling signs;
  const Start* start;
  SketchTable table;

  [[nodiscard]] RONDO_HD Row fetch(Index i) const { return {signs(i, b[i]), weights[i]}; }
  RONDO_HD Sums<3> operator()(Index i, double ax, const Row& row) const {
    const double one = table.signed_one(i);
    const double unit = start->unit;
    const double r = row.weight == 0 ? 0 : row.b - ax;
    table.add(0, i, SketchTable::term(row.b, row.weight, unit, one));
    table.add(1, i, SketchTable::term(r, row.weight, unit, one));
    const double relative = r / start->b_norm;
    const double scaled = r * row.weight * unit;
    const double scaled_b = row.b * row.weight * unit;
    return {{relative * relative, scaled * scaled, scaled_b * scaled_b}};
  }
};

struct NoteResiduals {
  Start *start, *hosts;
  RONDO_HD void operator()(const Sums<3>& total) const {
    start->residuals = {std::sqrt(total[0]), std::sqrt(total[1] / total[2])};
    start->scaled_norm = std::sqrt(total[1]);
    *hosts = *start;
  }
};

struct SketchProduct {
  const double* weights;
  double unit;
  int sketch;
  SketchTable table;

  [[nodiscard]] RONDO_HD double fetch(Index i) const { return weights[i]; }
  RONDO_HD void operator()(Index i, double ax, double weight) const {
    table.add(sketch, i, SketchTable::term(ax, weight, unit, table.signed_one(i)));
  }
};

/// The same for several vectors in one pass over the matrix, with the same bits. A thread takes
/// rows that share a slot.
template <bool kHasGhosts>
struct SketchProducts {
  static constexpr int kMost = kMostEarlierSolutions;

  RowEntries a;
  const double* weights;
  SketchTable table;
  Offset threads;
  int count;
  Values<UnitVector, kMost> vectors;  ///< The last is repeated.
  Values<const double*, kMost> ghosts;

  RONDO_HD void operator()(Index thread) const {
    const Index own = a.rows().own_columns;
    std::int64_t terms[kMost] = {};
    for (Offset row = thread; row < a.rows().rows; row += threads) {
      const auto i = static_cast<Index>(row);
      const double weight = weights[i];
      double products[kMost] = {};
      a.walk(i, [&](Index column, double value) {
        if (!kHasGhosts || column < own) {
          RONDO_UNROLL
          for (int k = 0; k < kMost; ++k) products[k] += value * vectors[k].values[column];
        } else {
          RONDO_UNROLL
          for (int k = 0; k < kMost; ++k) products[k] += value * ghosts[k][column - own];
        }
      });
      const double one = table.signed_one(i);
      RONDO_UNROLL
      for (int k = 0; k < kMost; ++k)
        terms[k] += SketchTable::term(products[k], weight, vectors[k].unit, one);
    }
    RONDO_UNROLL
    for (int k = 0; k < kMost; ++k) {
      if (k < count) table.add(2 + k, thread, terms[k]);
    }
  }
};

template <bool kHasGhosts>
void sketch_in_one_pass(Matrix& a, const double* weights, std::span<const UnitVector> vectors,
                        View<double> ghosts, const SketchTable& table) {
  constexpr Offset kRowsAThread = 4;
  const std::size_t each = a.ghosts().size();
  const Offset threads = (a.rows() / kRowsAThread / table.slots + 1) * table.slots;
  SketchProducts<kHasGhosts> body{RowEntries(a), weights, table, threads,
                                  static_cast<int>(vectors.size())};
  for (int k = 0; k < kMostEarlierSolutions; ++k) {
    const int given = std::min(k, body.count - 1);
    body.vectors[k] = vectors[given];
    body.ghosts[k] = ghosts.data() + given * each;
    if (k != given || a.worker().team_size() == 1) continue;
    a.halo().exchange(vectors[k].values);
    a.queue().copy(ghosts.subview(k * each, each), View(a.halo().ghosts<double>(), each));
  }
  for_each(a.queue(), std::min<Offset>(threads, a.rows()), body);
}

void measure_start(const GuessedSystem& system, const double* b, const double* guess,
                   Start* start) {
  const double* const weights = system.equations.row_weights;
  sum<7>(
      system.sums, system.a.rows(),
      [=] RONDO_HD(Index i) {
        const Sums<3> plain = norm_terms(b[i]);
        const Sums<3> both = Plus{}(norm_terms(b[i] * weights[i]), norm_terms(guess[i]));
        const bool is_valid =
            std::isfinite(b[i]) && std::isfinite(guess[i]) && (weights[i] != 0 || b[i] == 0);
        return Sums<7>{
            {plain[0], plain[1], plain[2], both[0], both[1], both[2], is_valid ? 0.0 : 1.0}};
      },
      [=] RONDO_HD(const Sums<7>& total) {
        const bool is_valid = total[6] == 0 && std::isfinite(norm_of(total) + norm_of(total, 3));
        const double b_norm = is_valid ? norm_of(total) : 0;
        *start = {is_valid ? scale_for(norm_of(total, 3)) : 1, b_norm > 0 ? b_norm : 1, b_norm > 0};
      });
}

/// It leaves the table empty.
void add_up_slots(Queue& queue, const SketchTable& table, Index buckets,
                  View<std::int64_t> totals) {
  for_each(queue, std::ssize(totals), [=] RONDO_HD(Index k) {
    std::int64_t* const slots = table.sums + k / buckets * table.slots;
    std::int64_t total = 0;
    RONDO_UNROLL
    for (Index copy = 0; copy < kMostSlotsABucket; ++copy) {
      const Index slot = k % buckets + copy * buckets;
      total += slot < table.slots ? slots[slot] : 0;
    }
    totals[k] = total;
  });
  queue.zero(View(table.sums, totals.size() / buckets * table.slots));
}

}  // namespace

Sketcher::Sketcher(const Operator& a)
    : buckets_(static_cast<Index>(std::min(kBuckets, a.partition().rows()))),
      slots_(buckets_ * static_cast<Index>(std::clamp<GlobalIndex>(a.rows() / (8 * kBuckets), 1,
                                                                   kMostSlotsABucket))),
      start_(a.queue(), 1),
      hosts_start_(a.queue(), 1),
      table_(a.queue(), std::size_t{kMostSketches} * slots_),
      totals_(a.queue(), std::size_t{kMostSketches} * buckets_) {
  a.queue().zero(table_);
}

Sketches Sketcher::sketch(const GuessedSystem& system, const double* b, const double* guess,
                          std::span<const UnitVector> vectors) {
  Operator& a = system.a;
  HostComm& host = host_comm(a.worker());
  const double* const weights = system.equations.row_weights;
  const SketchTable table{table_.data(), slots_, static_cast<Index>(a.first_row() % slots_),
                          a.first_row()};
  // One thread would take too long over a long row, and sum it in another order.
  const bool shares_a_pass =
      vectors.size() > 2 && a.matrix() != nullptr && a.matrix()->slices()->segments().empty();
  // A transposed solve is on A or on its transpose, as the values are symmetric or not.
  const std::size_t ghosts = shares_a_pass ? vectors.size() * a.matrix()->ghosts().size() : 0;
  if (ghosts_.size() < ghosts) ghosts_ = {a.queue(), ghosts};
  host.barrier();
  measure_start(system, b, guess, start_.data());
  product_sum<3>(system.sums, a, guess,
                 SketchStart{b, weights, {system.equations.row_signs}, start_.data(), table},
                 NoteResiduals{start_.data(), hosts_start_.data()});
  if (shares_a_pass) {
    (ghosts > 0 ? sketch_in_one_pass<true> : sketch_in_one_pass<false>)(*a.matrix(), weights,
                                                                        vectors, ghosts_, table);
  }
  for (int k = 0; !shares_a_pass && k < std::ssize(vectors); ++k)
    product(a, vectors[k].values, SketchProduct{weights, vectors[k].unit, 2 + k, table});
  const View<std::int64_t> wanted = totals_.view().subview(0, (2 + vectors.size()) * buckets_);
  add_up_slots(a.queue(), table, buckets_, wanted);

  std::vector<std::int64_t> totals = a.queue().read(wanted);
  host.all_reduce(std::span(totals), Operation::plus);
  const auto take = [&](std::size_t k) {
    Sketch sketch(buckets_);
    for (Index i = 0; i < buckets_; ++i)
      sketch[i] = static_cast<double>(totals[k * buckets_ + i]) / kFixedOne;
    return sketch;
  };
  Sketches sketches{hosts_start_[0], take(0), take(1)};
  for (std::size_t k = 0; k < vectors.size(); ++k) sketches.products.push_back(take(2 + k));
  return sketches;
}

}  // namespace rondo::detail
