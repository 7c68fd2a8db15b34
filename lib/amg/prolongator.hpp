#pragma once

#include "amg/interpolation.hpp"
#include "amg/tentative.hpp"

namespace rondo::detail {

/// P = (I - omega D^-1 A) T, less its small entries. What a row would take from an aggregate that
/// it is weakly tied to, it takes from its own instead, so that P still represents the modes.
class Prolongator : public Interpolation {
 public:
  /// Collective. Chooses the pattern. Without `smoothed`, P is T.
  Prolongator(const Matrix& a, const Aggregates& aggregates, const Modes& modes,
              const Tentative& tentative, bool smoothed);

  void follow(const Matrix& a, const double* l1) override;
  /// With a constant its entries are within 1 + omega.
  [[nodiscard]] double known_bound() const override { return is_constant_ ? 16 : 0; }

 private:
  bool is_constant_;
  int mode_count_;
  bool smoothed_;
  /// For each column of A, the first of P's local columns for its aggregate; -1 if it has none.
  Buffer<Index> aggregate_of_;
  /// B for each column of A, and the row of R^-1 for each column of P.
  Buffer<double> modes_;
  Buffer<double> inverses_;
};

/// Chooses the aggregates that each row of P takes from, with `mode_count` columns each. `csr` has
/// P's ghosts, and gets its offsets and columns. Without `smoothed`, a row has only its own.
void choose_columns(const Matrix& a, const Index* aggregate_of, int mode_count, bool smoothed,
                    const Partition& coarse, Csr& csr);

}  // namespace rondo::detail
