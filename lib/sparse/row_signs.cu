#include "sparse/row_signs.hpp"

#include "rondo/runtime/launch.hpp"

namespace rondo::detail {

bool align_row_signs(Matrix& a, const MatrixTraits& traits, Buffer<double>& signs) {
  if (traits.diagonal_has_one_sign() || traits.tiny_diagonals > 0) return false;
  if (traits.nearly_symmetric && traits.coupled_rows > 0 && traits.coupled_sign == 0) return false;

  if (std::ssize(signs) != a.rows()) signs = {a.queue(), static_cast<std::size_t>(a.rows())};
  const CsrView csr = a.csr();
  double* const values = a.values().data();
  double* const factors = signs.data();
  const double common = traits.coupled_sign != 0 ? traits.coupled_sign : traits.inactive_diagonal();
  for_each(a.queue(), csr.rows, [=] RONDO_HD(Index row) {
    const bool is_rare = (common < 0 ? -1 : 1) * diagonal_of(csr, row) < 0;
    factors[row] = is_rare ? -1 : 1;
    for (Offset k = csr.offsets[row]; is_rare && k < csr.offsets[row + 1]; ++k)
      values[k] = -values[k];
  });
  a.values_changed();
  return true;
}

void multiply_each(Queue& queue, const double* factors, const double* from, View<double> to) {
  for_each(queue, std::ssize(to), [=] RONDO_HD(Index i) { to[i] = factors[i] * from[i]; });
}

void restore_rows(Matrix& a, const double* signs, const double* row_weights) {
  const CsrView csr = a.csr();
  double* const values = a.values().data();
  for_each(a.queue(), csr.rows, [=] RONDO_HD(Index row) {
    const double factor = row_weights[row] == 0 ? 0 : signs != nullptr ? signs[row] : 1;
    for (Offset k = csr.offsets[row]; factor != 1 && k < csr.offsets[row + 1]; ++k)
      values[k] = factor == 0 ? 0 : -values[k];
  });
  a.values_changed();
}

}  // namespace rondo::detail
