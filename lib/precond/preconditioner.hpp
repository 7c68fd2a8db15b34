#pragma once

#include <memory>

#include "comm/sum_workspace.hpp"
#include "rondo/comm/operators.hpp"
#include "sparse/operator.hpp"
#include "sparse/traits.hpp"

namespace rondo::detail {

/// A diagonal M^-1, which methods apply inside their own kernels.
struct Scaling {
  const double* entries = nullptr;  ///< Null for the identity.

  RONDO_HD double operator()(Index i, double value) const {
    return entries == nullptr ? value : entries[i] * value;
  }
  [[nodiscard]] RONDO_HD double undo(Index i, double value) const {
    return entries == nullptr ? value : value / entries[i];
  }
};

/// The successive r.z of a method, on the device.
struct Rho {
  double now, before;
  double ratio;  ///< 0 at first.

  RONDO_HD void set(double rz) { *this = {rz, before, before == 0 ? 0 : rz / before}; }
};

/// The `then` of a sum of r.z.
struct SetRho {
  Rho* rho;
  RONDO_HD void operator()(const Values<double, 1>& rz) const { rho->set(rz[0]); }
};

/// Making one is collective. Set-up allocates, meets the other workers at a barrier, and only then
/// communicates on the device.
class Preconditioner {
 public:
  Preconditioner() = default;
  virtual ~Preconditioner() = default;
  Preconditioner(const Preconditioner&) = delete;
  Preconditioner& operator=(const Preconditioner&) = delete;

  /// Collective and capturable: enqueues z = M^-1 r, for distinct r and z. Under a closed gate it
  /// may leave z undefined, and must change nothing that a later call depends on.
  virtual void apply(const double* r, double* z) = 0;

  /// The same, and `rho` is set to the team's r.z.
  virtual void apply_and_sum(SumWorkspace& sums, Index rows, const double* r, double* z, Rho* rho);

  /// Collective: follows new values of the matrix. Graphs that hold `apply` stay good.
  virtual void update() = 0;

  /// Collective: instead of `update`, it stays as it was, as far as that is safe.
  virtual void stay_stale() {}

  /// Null unless it is diagonal.
  [[nodiscard]] virtual const Scaling* scaling() const { return nullptr; }
};

inline constexpr int kLargestBlock = 64;

std::unique_ptr<Preconditioner> make_identity(Operator& a);
/// MINRES needs a positive one, and so asks for the diagonal's magnitudes.
std::unique_ptr<Preconditioner> make_jacobi(Matrix& a, bool magnitudes);
std::unique_ptr<Preconditioner> make_block_jacobi(Matrix& a, int block_size);
std::unique_ptr<Preconditioner> make_chebyshev(Operator& a, SumWorkspace& sums);
/// With `definite`, M is kept so. With `match`, columns are first permuted to bring large entries
/// onto the diagonal.
std::unique_ptr<Preconditioner> make_ilu(Matrix& a, bool definite, bool match);
std::unique_ptr<Preconditioner> make_from_function(Operator& a, Operator::Function function);

}  // namespace rondo::detail
