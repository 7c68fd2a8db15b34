#include "precond/direct/whole_matrix.hpp"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "rondo/runtime/pulse.hpp"

namespace rondo::detail {

bool WholeMatrix::is_symmetric() const {
  constexpr double kRounding = 16 * DBL_EPSILON;
  std::vector<Offset> ends(order + std::size_t{1});
  std::vector<double> roots(ends.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    ++ends[rows[k]];
    if (rows[k] == columns[k]) roots[rows[k]] = std::sqrt(std::fabs(values[k]));
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (std::size_t k = 0; k < values.size(); ++k) {
    const int i = rows[k], j = columns[k];
    const Offset at = lower_bound(columns.data(), ends[j - 1], ends[j], i);
    const double mirror = at < ends[j] && columns[at] == i ? values[at] : 0;
    const double size = std::fmax(std::fabs(mirror), roots[i] * roots[j]);
    const double slack = noise.empty() ? 0 : std::sqrt(noise[i - 1]) * std::sqrt(noise[j - 1]);
    if (std::fabs(values[k] - mirror) > kRounding * size + slack) return false;
  }
  return true;
}

WholeMatrix WholeMatrix::lower_triangle() const {
  WholeMatrix lower{order};
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (columns[k] > rows[k]) continue;
    lower.rows.push_back(rows[k]);
    lower.columns.push_back(columns[k]);
    lower.values.push_back(values[k]);
  }
  return lower;
}

WholeMatrix::Product WholeMatrix::times(std::span<const double> x, bool transposed) const {
  const std::vector<int>& to = transposed ? columns : rows;
  const std::vector<int>& from = transposed ? rows : columns;
  Product product{std::vector<double>(order), std::vector<double>(order)};
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double term = values[k] * x[from[k] - 1];
    product.value[to[k] - 1] += term;
    product.size[to[k] - 1] += std::fabs(term);
  }
  return product;
}

WholeMatrix gather_matrix(const Matrix& a, const Buffer<double>* noise) {
  const CsrView csr = a.csr();
  const std::vector<Offset> offsets = a.queue().read(View(csr.offsets, csr.rows + 1));
  const std::vector<GlobalIndex> ghosts = a.queue().read(a.ghosts());
  const LocalToGlobal global{csr.global.first, csr.global.own, ghosts.data()};
  std::vector<int> columns = a.queue().read(View(csr.columns, a.nonzeros()));
  std::vector<int> rows(columns.size());
  const GlobalIndex first = a.first_row();
  for_each_pulsing(csr.rows, [&](Index i) {
    for (Offset k = offsets[i]; k < offsets[i + 1]; ++k) {
      rows[k] = static_cast<int>(first + i + 1);
      columns[k] = static_cast<int>(global(columns[k]) + 1);
    }
  });
  HostComm& host = host_comm(a.worker());
  WholeMatrix whole = gather_values(a, noise);
  whole.rows = gather_at_first(host, std::move(rows));
  whole.columns = gather_at_first(host, std::move(columns));
  return whole;
}

WholeMatrix gather_values(const Matrix& a, const Buffer<double>* noise) {
  HostComm& host = host_comm(a.worker());
  WholeMatrix whole{static_cast<int>(a.row_partition().rows())};
  whole.values = gather_at_first(host, a.queue().read(View(a.csr().values, a.nonzeros())));
  if (noise != nullptr) whole.noise = gather_at_first(host, a.queue().read(*noise));
  return whole;
}

}  // namespace rondo::detail
