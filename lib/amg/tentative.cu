#include "amg/tentative.hpp"

#include <cmath>

#include "rondo/runtime/launch.hpp"

namespace rondo::detail {
namespace {

/// B^T B on each aggregate.
Buffer<double> gram_matrices(const Pattern& members, const Modes& modes) {
  const int m = modes.count;
  const Ghosted<double> fetched = members.halo().fetch(modes.values.data(), m);
  const GhostedView<double> b = fetched.view();
  const CsrView rows = members.csr();
  Buffer<double> grams(members.queue(), std::size_t{1} * rows.rows * m * m);
  double* const gram = grams.data();
  for_each(members.queue(), std::ssize(grams), [=] RONDO_HD(Offset at) {
    const Offset aggregate = at / (m * m);
    const auto u = static_cast<int>(at / m % m);
    const auto v = static_cast<int>(at % m);
    double sum = 0;
    for (Offset k = rows.offsets[aggregate]; u <= v && k < rows.offsets[aggregate + 1]; ++k) {
      const Offset row = Offset{rows.columns[k]} * m;
      sum += b[row + u] * b[row + v];
    }
    gram[at] = sum;
  });
  return grams;
}

/// Cholesky's, in place in the upper triangle. A dependent column leaves a row of zeros.
RONDO_HD void factor(double* r, int m) {
  constexpr double kDependent = 1e-11;
  for (int u = 0; u < m; ++u) {
    const double whole = r[u * m + u];
    for (int v = u; v < m; ++v) {
      for (int k = 0; k < u; ++k) r[u * m + v] -= r[k * m + u] * r[k * m + v];
    }
    const double left = r[u * m + u];
    const double scale = left > kDependent * whole ? 1 / std::sqrt(left) : 0;
    for (int v = u; v < m; ++v) r[u * m + v] *= scale;
  }
}

RONDO_HD void invert_triangle(const double* r, double* inverse, int m) {
  for (int v = 0; v < m; ++v) {
    for (int u = m - 1; u >= 0; --u) {
      double sum = u == v ? 1 : 0;
      for (int k = u + 1; k <= v; ++k) sum -= r[u * m + k] * inverse[k * m + v];
      inverse[u * m + v] = r[u * m + u] > 0 ? sum / r[u * m + u] : 0;
    }
  }
}

}  // namespace

Tentative make_tentative(const Pattern& a, const Aggregates& aggregates, const Modes& modes) {
  if (modes.constant) return {};
  const int m = modes.count;
  const Pattern members = members_of(a, aggregates);
  Buffer<double> factors = gram_matrices(members, modes);
  Buffer<double> inverses(a.queue(), factors.size());
  double* const r = factors.data();
  double* const inverse = inverses.data();
  for_each(a.queue(), members.rows(), [=] RONDO_HD(Offset aggregate) {
    factor(r + aggregate * m * m, m);
    invert_triangle(r + aggregate * m * m, inverse + aggregate * m * m, m);
  });
  return {std::move(inverses), {m, false, std::move(factors)}};
}

}  // namespace rondo::detail
