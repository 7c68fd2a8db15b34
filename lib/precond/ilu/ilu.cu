// ILU(0) of each worker's block (Saad, Iterative Methods for Sparse Linear Systems,
// Algorithm 10.4), factorised and applied on the device.
//
// The block is equilibrated, so a pivot is small or an entry large on one scale. A vanishing pivot
// becomes 1. If the factors grow, or a definite matrix's pivot changes sign, the factorisation is
// done again with a larger diagonal (Manteuffel, 1980).

#include <cmath>

#include "op/registry.hpp"
#include "precond/ilu/analysis.hpp"
#include "precond/ilu/in_order.hpp"
#include "rondo/runtime/error.hpp"
#include "runtime/atomic.hpp"
#include "runtime/scan.hpp"
#include "sparse/product.hpp"

namespace rondo::detail {
namespace {

constexpr double kVanishing = 1e-12;
constexpr double kLeastDefinitePivot = 1e-6;
constexpr double kMostGrowth = 1e8;
constexpr double kFirstShift = 1e-3;
constexpr int kMostShifts = 8;

/// Doubles that are not negative are ordered as their bits are.
RONDO_HD void atomic_max_magnitude(double* at, double value) {
#ifdef __CUDA_ARCH__
  atomic_max(reinterpret_cast<std::int64_t*>(at), __double_as_longlong(value));
#else
  *at = std::fmax(*at, value);
#endif
}

/// L, with its unit diagonal left out, and U share the block's pattern.
struct LuFactors {
  const Offset* offsets;
  const Offset* diagonals;
  const Index* columns;
  double* values;
  double* inverse_pivots;

  /// Subtracts `factor` times U's row `k` from the entries of a row from `first` to `last`.
  RONDO_HD void subtract(Offset first, Offset last, Index k, double factor) const {
    Offset theirs = diagonals[k] + 1;
    const Offset end = offsets[k + 1];
    // By search, not by merging: a circuit's long rows meet many short ones.
    while (first < last && theirs < end) {
      if (columns[first] < columns[theirs]) {
        first = lower_bound(columns, first + 1, last, columns[theirs]);
      } else if (columns[theirs] < columns[first]) {
        theirs = lower_bound(columns, theirs + 1, end, columns[first]);
      } else {
        values[first++] -= factor * values[theirs++];
      }
    }
  }

  /// False if the row calls for a shift.
  [[nodiscard]] RONDO_HD bool eliminate(Index row, bool definite) const {
    const double diagonal = values[diagonals[row]];
    for (Offset k = offsets[row]; k < diagonals[row]; ++k) {
      values[k] *= await(inverse_pivots + columns[k]);
      subtract(k + 1, offsets[row + 1], columns[k], values[k]);
    }
    double pivot = values[diagonals[row]];
    bool sound = !definite || pivot / diagonal > kLeastDefinitePivot;
    for (Offset k = offsets[row]; k < offsets[row + 1]; ++k)
      sound = sound && std::fabs(values[k]) < kMostGrowth;
    if (definite && !sound) pivot = diagonal;
    if (!(std::fabs(pivot) > kVanishing)) pivot = std::copysign(1.0, diagonal);
    publish<Carries::other_writes>(inverse_pivots + row, 1 / pivot);
    return sound;
  }

  // Towards the diagonal, where the unknowns that come last tend to be.
  RONDO_HD double lower_times(Index row, double* unknowns) const {
    return await_product(columns, values, offsets[row], diagonals[row] - offsets[row], 1, unknowns);
  }
  RONDO_HD double upper_times(Index row, double* unknowns) const {
    const Offset last = offsets[row + 1] - 1;
    return await_product(columns, values, last, last - diagonals[row], -1, unknowns);
  }
};

class Ilu : public Operator {
 public:
  Ilu(Matrix& a, IluAnalysis analysis, bool definite)
      : Operator(a.worker(), a.row_partition()),
        a_(a),
        queue_(a.worker().queue()),
        definite_(definite),
        unmatch_(std::move(analysis.unmatch)),
        block_(std::move(analysis.block)),
        forward_(std::move(analysis.forward)),
        backward_(std::move(analysis.backward)),
        row_scales_(queue_, a.rows()),
        column_scales_(queue_, a.rows()),
        values_(queue_, block_.columns.size()),
        inverse_pivots_(queue_, a.rows()),
        y_(queue_, a.rows()),
        w_(queue_, a.rows()),
        matched_z_(queue_, unmatch_ ? a.rows() : 0),
        ticket_(queue_, 1),
        unsound_(queue_, 1) {
    queue_.zero(ticket_);
    Ilu::update();
  }

  void update() override {
    equilibrate();
    double shift = 0;
    for (int tries = 0; !factorize(shift) && tries < kMostShifts; ++tries) {
      shift = shift == 0 ? kFirstShift : 4 * shift;
    }
  }

  // Each solve marks the other's unknowns as pending again.
  void apply(const double* r, double* z) override {
    const LuFactors lu = factors();
    const double* const row_scales = row_scales_.data();
    const double* const column_scales = column_scales_.data();
    double* const y = y_.data();
    double* const w = w_.data();
    double* const out = unmatch_ ? matched_z_.data() : z;
    for_each_in_order(queue_, forward_, ticket_.data(), [=] RONDO_HD(Index i) {
      mark_pending(w + i);
      const double ri = row_scales[i] * r[i];
      publish<Carries::itself>(y + i, ri - lu.lower_times(i, y));
    });
    for_each_in_order(queue_, backward_, ticket_.data(), [=] RONDO_HD(Index i) {
      const double yi = y[i];
      const double inverse_pivot = lu.inverse_pivots[i];
      mark_pending(y + i);
      const double wi = (yi - lu.upper_times(i, w)) * inverse_pivot;
      publish<Carries::itself>(w + i, wi);
      out[i] = column_scales[i] * wi;
    });
    if (unmatch_) product(*unmatch_, out, StoreIn{z});
  }

  /// Ruiz (2001): the largest entry of every row and column tends to 1. It keeps symmetry.
  void equilibrate() {
    constexpr int kSweeps = 5;
    const LuFactors lu = factors();
    const double* const entries = a_.csr().values;
    const Offset* const sources = block_.sources.data();
    double* const row_scales = row_scales_.data();
    double* const column_scales = column_scales_.data();
    double* const of_columns = y_.data();
    for_each(queue_, a_.rows(), [=] RONDO_HD(Index i) { row_scales[i] = column_scales[i] = 1; });
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      queue_.zero(y_);
      for_each(queue_, a_.rows(), [=] RONDO_HD(Index i) {
        double largest = 0;
        for (Offset k = lu.offsets[i]; k < lu.offsets[i + 1]; ++k) {
          if (sources[k] < 0) continue;
          const double size =
              std::fabs(entries[sources[k]]) * (row_scales[i] * column_scales[lu.columns[k]]);
          largest = std::fmax(largest, size);
          atomic_max_magnitude(of_columns + lu.columns[k], size);
        }
        if (largest > 0) row_scales[i] /= std::sqrt(largest);
      });
      for_each(queue_, a_.rows(), [=] RONDO_HD(Index i) {
        if (of_columns[i] > 0) column_scales[i] /= std::sqrt(of_columns[i]);
      });
    }
  }

  bool factorize(double shift) {
    const LuFactors lu = factors();
    const double* const entries = a_.csr().values;
    const Offset* const sources = block_.sources.data();
    const double* const row_scales = row_scales_.data();
    const double* const column_scales = column_scales_.data();
    double* const y = y_.data();
    const bool definite = definite_;
    for_each(queue_, a_.rows(), [=] RONDO_HD(Index i) {
      for (Offset k = lu.offsets[i]; k < lu.offsets[i + 1]; ++k) {
        lu.values[k] = sources[k] < 0
                           ? 0
                           : entries[sources[k]] * (row_scales[i] * column_scales[lu.columns[k]]);
      }
      double& diagonal = lu.values[lu.diagonals[i]];
      diagonal += shift * (definite ? diagonal : std::copysign(1.0, diagonal));
      mark_pending(lu.inverse_pivots + i);
      mark_pending(y + i);
    });
    queue_.zero(unsound_);
    std::int64_t* const unsound = unsound_.data();
    for_each_in_order(queue_, forward_, ticket_.data(), [=] RONDO_HD(Index i) {
      if (!lu.eliminate(i, definite)) atomic_max(unsound, 1);
    });
    return read_one(queue_, unsound) == 0;
  }

 private:
  LuFactors factors() {
    return {block_.offsets.data(), block_.diagonals.data(), block_.columns.data(), values_.data(),
            inverse_pivots_.data()};
  }

  Matrix& a_;
  Queue& queue_;
  bool definite_;
  std::unique_ptr<Matrix> unmatch_;
  IluBlock block_;
  LevelOrder forward_, backward_;
  Buffer<double> row_scales_, column_scales_, values_, inverse_pivots_, y_, w_, matched_z_;
  Buffer<unsigned> ticket_;
  Buffer<std::int64_t> unsound_;
};

std::unique_ptr<Operator> make_ilu(const Problem& problem, const Options& options) {
  const bool wants = problem.traits->has_weak_diagonal() && !problem.needs_symmetric;
  const bool match = options.or_choose("matching", wants ? "true" : "false") == "true";
  if (match && problem.needs_symmetric) {
    throw Error(ErrorKind::invalid_input,
                options.path_of("matching") +
                    " makes ilu unsymmetric, which the method above it cannot use");
  }
  Matrix& a = *problem.a.matrix();
  return std::make_unique<Ilu>(a, analyse_for_ilu(a, match),
                               problem.traits->may_be_definite() && !match);
}

const Registration ilu({.name = "ilu",
                        .help = "ILU(0) of each worker's block",
                        .keys = {Key::word("matching", "auto", {"true", "false"},
                                           "First bring large entries onto the diagonal")},
                        .is = {.independent_of_partition = false, .ignores_symmetric = false},
                        .make = make_ilu});

}  // namespace
}  // namespace rondo::detail
