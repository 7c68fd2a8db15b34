#pragma once

// The sequential MUMPS, which lives in a module that is loaded at its first use.

#include <cstdint>
#include <memory>
#include <span>

namespace rondo::detail {

/// One matrix's analysis and factors. All instances share MUMPS's global variables, so only one
/// call may run at a time, the destructor's too.
class Mumps {
 public:
  /// With indices from 1. They must stay where they are until `factor` is done.
  struct Entries {
    int order;
    std::span<const int> rows, columns;
    const double* values;
  };
  struct Strategy {
    bool symmetric = false;  ///< The entries are then those of one triangle.
    bool dissects = false;   ///< Nested dissection by PORD, in place of minimum degree.
    bool careful = false;    ///< It always matches, and takes only large pivots.
  };
  struct Estimate {
    double flops, factor_entries, bytes;
  };
  enum class Result { done, needs_workspace, out_of_memory, failed };

  virtual ~Mumps() = default;

  virtual Result analyse(const Entries& entries, Strategy strategy) = 0;
  /// `workspace` is a multiple of the estimate. A row of the scaled matrix that has fallen below
  /// `null_pivot` times its norm is dropped, and its unknown is held at 0.
  virtual Result factor(double workspace, double null_pivot) = 0;
  /// In place.
  virtual Result solve(double* x, bool transposed) = 0;

  [[nodiscard]] virtual Estimate estimate() const = 0;
  [[nodiscard]] virtual int null_pivots() const = 0;
  /// MUMPS's INFOG(1) of the last call.
  [[nodiscard]] virtual int code() const = 0;
};

/// Throws `unavailable` if there is no module.
std::unique_ptr<Mumps> new_mumps();

}  // namespace rondo::detail
