#pragma once

// Rondo's solver: see docs/api.md. Plain C++ can include it.

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "rondo/runtime/error.hpp"
#include "rondo/solver/options.hpp"
#include "rondo/solver/report.hpp"

namespace rondo {
namespace detail {

class RankSolver;

template <class T>
concept IndexType = std::is_integral_v<T> && std::is_signed_v<T> &&
    (sizeof(T) == 4 || sizeof(T) == 8);

}  // namespace detail

/// A block of consecutive rows of a square matrix, in CSR, on the host or on a GPU. The blocks of
/// all ranks, in order, are the matrix. Columns are global; they may be in any order, and repeated
/// ones are summed.
class Rows {
 public:
  /// Row i has the entries from `offsets[i]` up to `offsets[i + 1]`. Offsets and columns count
  /// from `base`, which is 0 or 1.
  template <detail::IndexType Offset, detail::IndexType Column>
  Rows(std::int64_t count, const Offset* offsets, const Column* columns, const double* values,
       int base = 0)
      : count_(count),
        offsets_(offsets),
        columns_(columns),
        values_(values),
        base_(base),
        wide_offsets_(sizeof(Offset) == 8),
        wide_columns_(sizeof(Column) == 8) {}

 private:
  friend class detail::RankSolver;

  std::int64_t count_;
  const void* offsets_;
  const void* columns_;
  const double* values_;
  int base_;
  bool wide_offsets_;
  bool wide_columns_;
};

/// A matrix that only a function knows.
struct MatrixFree {
  std::vector<std::int64_t> rows;  ///< Of each of this rank's workers.
  Function function;
};

/// Solves Ax = b. Every call but the destructor is collective, and returns when its work is done.
/// Bad input and failures throw the same `Error` on every rank; not converging is a status.
class RONDO_API Solver {
 public:
  /// A rank gives one block, or one for each of its GPUs. The matrix is copied.
  Solver(MPI_Comm comm, const std::vector<Rows>& blocks, const SolverOptions& options = {});
  Solver(MPI_Comm comm, const Rows& rows, const SolverOptions& options = {});
  /// On the workers of a team, which several solvers can share.
  Solver(const Team& team, const std::vector<Rows>& blocks, const SolverOptions& options = {});
  Solver(const Team& team, const Rows& rows, const SolverOptions& options = {});
  Solver(const Team& team, const MatrixFree& a, const SolverOptions& options = {});
  ~Solver();
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;

  /// x is the guess and the result. Both may be on the host or on the block's GPU. `tolerances`
  /// hold for this solve alone.
  Report solve(const double* b, double* x, const std::optional<Tolerances>& tolerances = {});
  Report solve(const std::vector<const double*>& b, const std::vector<double*>& x,
               const std::optional<Tolerances>& tolerances = {});

  /// New values for the same pattern, in the order in which the first ones were given.
  void update_values(const double* values);
  void update_values(const std::vector<const double*>& values);

  [[nodiscard]] const Team& team() const;

 private:
  std::unique_ptr<detail::RankSolver> core_;
};

}  // namespace rondo
