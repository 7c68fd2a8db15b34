#pragma once

#include <memory>
#include <optional>

#include "amg/coarsener.hpp"
#include "amg/row_norms.hpp"
#include "sparse/replica.hpp"
#include "sparse/transpose.hpp"
#include "sparse/triple_product.hpp"

namespace rondo::detail {

/// A level of at most so many rows is always replicated, so that any team can run it densely.
inline constexpr GlobalIndex kSmallRows = 512;

/// What it takes to coarsen a matrix, beside the matrix.
struct Coarsening {
  std::unique_ptr<Coarsener> coarsener;
  /// The finest level has dense rows, as a graph of small diameter does.
  bool has_hubs = false;
  bool is_thin = false;  ///< Around hubs, it stays so for all coarser levels.
  /// A level with at most so many nonzeros is replicated: each worker has all of it.
  Offset most_replicated = 0;
  /// A cycle gets a deep halo if the rows of each worker's ghosts have about so many, or fewer.
  Offset most_repeated = 0;
};

/// What a cycle sees of a coarse level: its matrix, and the transfers between it and the next finer
/// one.
class CoarseLevel {
 public:
  CoarseLevel() = default;
  virtual ~CoarseLevel() = default;
  CoarseLevel(const CoarseLevel&) = delete;
  CoarseLevel& operator=(const CoarseLevel&) = delete;

  [[nodiscard]] virtual const FloatMatrix& p() const = 0;
  [[nodiscard]] virtual const FloatMatrix& r() const = 0;
  [[nodiscard]] virtual Matrix& a() = 0;
  /// From R's rows to those of `a()`, on the first level that is replicated; else null. The levels
  /// below that one belong to each worker alone.
  [[nodiscard]] virtual const AllGather* all_gather() const = 0;
  /// Around the rows of the finer level, if a cycle should use it; else null.
  [[nodiscard]] virtual const DeepHalo* deep_halo() const { return nullptr; }
  [[nodiscard]] virtual const float* ghost_values_of_p() const { return nullptr; }
};

/// A coarse level whose matrix is RAP.
class Level final : public CoarseLevel {
 public:
  /// Collective. Null if the matrix does not coarsen. Else `how` becomes that of the new level.
  static std::unique_ptr<Level> below(const Matrix& a, const RowNorms& norms, Coarsening& how);

  /// Collective. Fetches the pattern of RAP's ghost rows again, unless it has been kept.
  void prepare_for_updates(const Pattern& a);
  /// Collective, after that. Follows new values of the finer level, and never waits.
  void update(const Matrix& a, const RowNorms& norms);
  /// Collective. Those of `a()`.
  [[nodiscard]] RowNorms norms(const RowNorms& finer);

  [[nodiscard]] const FloatMatrix& p() const override { return p_->matrix(); }
  [[nodiscard]] const FloatMatrix& r() const override { return r_; }
  [[nodiscard]] const FloatMatrix& r_transposed() const {
    return adjoint_ ? adjoint_->q->matrix() : p();
  }
  /// Its values may be released: `update` computes them anew.
  [[nodiscard]] Matrix& a() override { return replica_ ? replica_->matrix() : *product_.c; }

  [[nodiscard]] const AllGather* all_gather() const override {
    return replica_ ? &replica_->rows() : nullptr;
  }
  [[nodiscard]] const DeepHalo* deep_halo() const override {
    return product_.covers_a ? product_.halo.get() : nullptr;
  }
  [[nodiscard]] const float* ghost_values_of_p() const override { return product_.p_values.data(); }

 private:
  struct Adjoint {
    Transposition of_a;
    std::unique_ptr<Interpolation> q;
  };

  Level(std::unique_ptr<Interpolation> p, std::optional<Adjoint> adjoint);
  /// Null if RAP would fill in.
  static std::unique_ptr<Level> attempt(const Matrix& a, const RowNorms& norms,
                                        const Coarsening& how);
  void replicate_values();

  std::unique_ptr<Interpolation> p_;
  std::optional<Adjoint> adjoint_;
  Transposition to_r_;
  FloatMatrix r_;
  TripleProduct<float> product_;
  std::optional<Replica> replica_;
};

}  // namespace rondo::detail
