#pragma once

#include <memory>
#include <optional>

#include "amg/interpolation.hpp"
#include "amg/numbering.hpp"
#include "op/registry.hpp"
#include "sparse/replica.hpp"

namespace rondo::detail {

/// Makes the transfers of one level after another, and carries what it knows of the unknowns down.
/// Its calls are collective.
class Coarsener {
 public:
  Coarsener() = default;
  virtual ~Coarsener() = default;
  Coarsener(const Coarsener&) = delete;
  Coarsener& operator=(const Coarsener&) = delete;

  /// Chooses the coarse unknowns of the next level, and returns their number.
  virtual GlobalIndex choose(const Matrix& a, const double* l1) = 0;
  /// P for that choice. A `thin` one takes each row from one place, so that RAP cannot fill in.
  virtual std::unique_ptr<Interpolation> interpolation(const Matrix& a, bool thin) = 0;
  /// Moves on to the coarse level, whose rows `gather` replicates unless it is null.
  virtual void descend(const Pattern& a, const AllGather* gather) = 0;

  /// Whether R^T is the interpolation of A^T (Sala and Tuminaro, 2008). Else it is P.
  [[nodiscard]] virtual bool needs_adjoint() const = 0;
  /// Of A's nonzeros, as many as RAP seldom exceeds.
  [[nodiscard]] virtual double usual_share() const = 0;
  /// The unknowns of a node on every level but the finest.
  [[nodiscard]] virtual int coarse_block_size() const = 0;
};

/// Collective. Smoothed aggregation (Vanek, Mandel and Brezina, 1996), of the `nodes` that
/// `find_nodes` gives.
std::unique_ptr<Coarsener> make_aggregation(const Problem& problem, double threshold,
                                            std::optional<Numbering> nodes);
/// Ruge and Stueben's kind, which takes each field by itself.
std::unique_ptr<Coarsener> make_classical(const Problem& problem, double threshold);

}  // namespace rondo::detail
