#include "bindings/petsc/mat_probe.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>
#include <vector>

#include "bindings/petsc/arrays.hpp"

namespace rondo::petsc {
namespace {

/// A GPU may add a row's terms in another order each time. This bounds what that changes, for each
/// term and relative to the row's largest entry.
constexpr double kRounding = 4 * DBL_EPSILON;

/// With entries between 1 and 2 in size, of either sign.
Owned<Vec> random_for(Mat a) {
  Owned<Vec> v = vector_for(a);
  PetscInt first = 0;
  PetscInt end = 0;
  ok(MatGetOwnershipRange(a, &first, &end));
  std::mt19937_64 generator(first);
  std::uniform_real_distribution<double> uniform(-1, 1);
  const Array<double> values(v.get(), false, WriteOnly{});
  std::generate_n(values.data(), end - first, [&] {
    const double u = uniform(generator);
    return u + std::copysign(1.0, u);
  });
  return v;
}

}  // namespace

// Rows and then columns are equilibrated, so that neither a heavy row nor an unknown in other units
// hides a change. No term of a row then exceeds twice its largest entry.
MatProbe::MatProbe(Mat a, const MatRows& rows)
    : v_(random_for(a)),
      av_(vector_for(a)),
      inverse_rounding_(vector_for(a)),
      difference_(vector_for(a)) {
  PetscInt first = 0;
  PetscInt end = 0;
  ok(MatGetOwnershipRange(a, &first, &end));
  const auto remote_sums = made_by<Vec>(VecCreateMPI, comm_of(a), end - first, PETSC_DETERMINE);
  std::vector<double> column_sums(end - first);
  {
    const Array<double> inverse_rounding(inverse_rounding_.get(), false, WriteOnly{});
    for (PetscInt i = 0; i < end - first; ++i) {
      const auto [columns, values] = rows.row(i);
      double largest = DBL_MIN;
      for (const double value : values) largest = std::max(largest, std::abs(value));
      const double scale = 1 / largest;
      inverse_rounding.data()[i] = std::min(scale / (kRounding * (values.size() + 1)), DBL_MAX);
      for (std::size_t k = 0; k < values.size(); ++k) {
        const double share = std::abs(values[k]) * scale;
        if (columns[k] >= first && columns[k] < end) {
          column_sums[columns[k] - first] += share;
        } else {
          ok(VecSetValues(remote_sums.get(), 1, &columns[k], &share, ADD_VALUES));
        }
      }
    }
  }
  ok(VecAssemblyBegin(remote_sums.get()));
  ok(VecAssemblyEnd(remote_sums.get()));
  {
    const Array<const double> remote(remote_sums.get(), false);
    const Array<double> v(v_.get(), false);
    for (PetscInt j = 0; j < end - first; ++j) {
      const double sum = column_sums[j] + remote.data()[j];
      if (sum > DBL_MIN && sum < 1) v.data()[j] /= sum;
    }
  }
  ok(MatMult(a, v_.get(), av_.get()));
}

bool MatProbe::matches(Mat a) const {
  Vec d = difference_.get();
  ok(MatMult(a, v_.get(), d));
  ok(VecAXPY(d, -1, av_.get()));
  ok(VecPointwiseMult(d, d, inverse_rounding_.get()));
  double largest = norm_of(d);  // A maximum could lose a NaN.
  if (largest > 1 && std::isfinite(largest)) ok(VecNorm(d, NORM_INFINITY, &largest));
  return largest <= 1;
}

bool loads_empty_row(Mat a, Vec b, bool transposed) {
  const Owned<Vec> av = vector_for(a);
  ok((transposed ? MatMultTranspose : MatMult)(a, random_for(a).get(), av.get()));
  PetscInt rows = 0;
  ok(VecGetLocalSize(b, &rows));
  const Array<const double> products(av.get(), false);
  const Array<const double> loads(b, false);
  bool is_found = false;
  for (PetscInt i = 0; i < rows; ++i) is_found |= products.data()[i] == 0 && loads.data()[i] != 0;
  return on_any_rank(comm_of(a), is_found);
}

}  // namespace rondo::petsc
