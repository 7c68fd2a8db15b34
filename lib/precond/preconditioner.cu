#include "precond/preconditioner.hpp"

#include "comm/sum.hpp"

namespace rondo::detail {

void Preconditioner::apply_and_sum(SumWorkspace& sums, Index rows, const double* r, double* z,
                                   Rho* rho) {
  apply(r, z);
  sum<1>(
      sums, rows, [=] RONDO_HD(Index i) { return Sums<1>{{r[i] * z[i]}}; }, SetRho{rho});
}

}  // namespace rondo::detail
