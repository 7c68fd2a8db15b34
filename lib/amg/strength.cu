#include "amg/strength.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

/// A row whose couplings add up to less than this share of its diagonal is left out.
constexpr double kDominated = 0.1;

struct RowSizes {
  double diagonal;
  /// Of the other entries.
  double norm, largest;
};

struct MergeSizes {
  RONDO_HD RowSizes operator()(const RowSizes& a, const RowSizes& b) const {
    return {a.diagonal + b.diagonal, a.norm + b.norm, Max{}(a.largest, b.largest)};
  }
};

/// For each row, the entry that would just be strong; 0 if no coupling to or from it can be.
Buffer<double> find_cutoffs(const Matrix& matrix, StrengthRule rule) {
  const CsrView a = matrix.csr();
  const Offset dense = dense_length(matrix);
  Buffer<double> cutoffs(matrix.queue(), a.rows);
  double* const cutoff = cutoffs.data();
  fold_rows<RowSizes>(
      matrix, MergeSizes{},
      [=] RONDO_HD(Index row, Offset k) {
        const double value = a.values[k];
        const double coupling = a.columns[k] == row ? 0 : value;
        return RowSizes{value - coupling, std::fabs(coupling), std::fabs(coupling)};
      },
      [=] RONDO_HD(Index row, const RowSizes& sizes) {
        const bool apart =
            sizes.norm < kDominated * std::fabs(sizes.diagonal) || a.length(row) > dense;
        const double largest = sizes.diagonal < 0 ? sizes.largest : -sizes.largest;
        cutoff[row] = apart ? 0 : std::fmax(rule.threshold, DBL_EPSILON) * largest;
        if (a.length(row) > dense && rule.reaches_dense_rows) cutoff[row] = HUGE_VAL;
      });
  return cutoffs;
}

}  // namespace

Offset dense_length(const Pattern& a) {
  return static_cast<Offset>(std::max(256.0, 16 * a.mean_length()));
}

Strength find_strength(const Matrix& matrix, StrengthRule rule) {
  const double threshold = rule.threshold;
  const bool with_influence = rule.with_influence;
  Queue& queue = matrix.queue();
  const CsrView a = matrix.csr();
  const Offset dense = dense_length(matrix);
  const Buffer<double> own_cutoffs = find_cutoffs(matrix, rule);
  const Ghosted<double> fetched = matrix.halo().fetch(own_cutoffs.data());
  const GhostedView<double> cutoffs = fetched.view();

  Strength strength{Buffer<std::uint8_t>(queue, matrix.nonzeros()), Buffer<Role>(queue, a.rows),
                    Buffer<float>(queue, with_influence ? a.rows : 0)};
  std::uint8_t* const strong = strength.strong.data();
  Role* const roles = strength.roles.data();
  float* const influence = strength.influence.data();
  using StrongAndShares = Values<float, 2>;
  fold_rows<StrongAndShares>(
      matrix, Plus{},
      [=] RONDO_HD(Index row, Offset k) {
        const double value = a.values[k];
        const double cutoff = cutoffs.own[row];
        const double theirs = a.columns[k] == row ? 0 : cutoffs[a.columns[k]];
        const bool reaches = cutoff < 0 ? value <= cutoff : cutoff > 0 && value >= cutoff;
        const bool is_strong = reaches && theirs != 0;
        strong[k] = is_strong ? 1 : 0;
        const double share = with_influence && theirs != 0 ? value / theirs * threshold : 0;
        return StrongAndShares{
            {is_strong ? 1.0F : 0, static_cast<float>(std::fmin(std::fmax(share, 0.0), 1.0))}};
      },
      [=] RONDO_HD(Index row, const StrongAndShares& total) {
        const Offset length = a.length(row);
        roles[row] = length > dense ? Role::alone : total[0] > 0 ? Role::joins : Role::left_out;
        if (influence != nullptr) {
          influence[row] =
              std::fmin(total[1] / static_cast<float>(Max{}(length - 1, Offset{1})), 1.0F);
        }
      });
  return strength;
}

}  // namespace rondo::detail
