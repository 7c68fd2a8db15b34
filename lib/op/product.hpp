#pragma once

// Products by any operator, with the caller's work on each row. Include this from kernel files
// only.

#include "op/operator.hpp"
#include "sparse/product.hpp"

namespace rondo::detail {

template <class Use>
struct UseResult {
  const double* result;
  Use use;
  RONDO_HD auto operator()(Index i) const { return use_row(use, i, result[i], fetch_for(use, i)); }
};

template <class Use>
void product(Operator& a, const double* x, Use use, const Along& along = nullptr) {
  if (const Matrix* const matrix = a.matrix()) {
    return product(*matrix, x, GhostSource<double>::of(*matrix, x, along), use);
  }
  if (along) {
    into_scratch(a.queue(), [&] {
      Communicator::Group group = a.worker().comm().group();
      along(group);
    });
  }
  for_each(a.queue(), a.rows(), UseResult<Use>{a.apply_to_result(x), use});
}

template <int N, class Use, class Then>
void product_sum(SumWorkspace& sums, Operator& a, const double* x, Use use, Then then) {
  if (a.matrix() != nullptr) return product_sum<N>(sums, *a.matrix(), x, use, then);
  sum<N>(sums, a.rows(), UseResult<Use>{a.apply_to_result(x), use}, then);
}

}  // namespace rondo::detail
