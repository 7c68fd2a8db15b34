#pragma once

#include "sparse/ghost_rows.hpp"

namespace rondo::detail {

/// The two layers around a worker's rows that RAP reaches. The near one is R's ghosts, of which it
/// has the rows of A. The far one is all columns of those rows and its own, of which it has the
/// rows of P.
class DeepHalo {
 public:
  /// Collective. With `covers_a` the near layer has A's ghosts too, so that a vector which is known
  /// on the far layer can be multiplied by A twice. Either way, a vector of the far layer starts
  /// with A's ghosts; and with `covers_a` it starts with the near layer.
  DeepHalo(const Pattern& r, const Pattern& a, const Pattern& p, bool covers_a);
  DeepHalo(const DeepHalo&) = delete;
  DeepHalo& operator=(const DeepHalo&) = delete;

  [[nodiscard]] const GhostRows& a_rows() const { return a_rows_; }
  [[nodiscard]] const GhostRows& p_rows() const { return p_rows_; }
  [[nodiscard]] const Exchange& far() const { return far_; }

  /// For each of `a_rows` and `p_rows`, its place in the far layer.
  [[nodiscard]] GhostsView near_ghosts() const { return near_ghosts_.view(); }
  [[nodiscard]] GhostsView far_ghosts() const { return a_rows_.ghosts(); }
  /// For each of R's ghosts, its row of `a_rows`; and the other way, or -1.
  [[nodiscard]] const Index* a_row_of_r_ghost() const { return a_row_of_r_ghost_.data(); }
  [[nodiscard]] const Index* r_ghost_of_a_row() const { return r_ghost_of_a_row_.data(); }
  /// For each place of the far layer, its row of `p_rows`.
  [[nodiscard]] const Index* p_row_of_far_ghost() const { return p_row_of_far_ghost_.data(); }

 private:
  Ghosts near_ghosts_;
  Exchange near_;
  GhostRows a_rows_;
  Exchange far_;
  GhostRows p_rows_;
  Buffer<Index> a_row_of_r_ghost_, r_ghost_of_a_row_, p_row_of_far_ghost_;
};

}  // namespace rondo::detail
