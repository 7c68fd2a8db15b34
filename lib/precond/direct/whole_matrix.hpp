#pragma once

// A square matrix, whole on the host of the first worker.

#include <span>
#include <vector>

#include "comm/host_comm.hpp"
#include "sparse/matrix.hpp"

namespace rondo::detail {

/// Its entries go by rows, and ascend within each. Indices count from 1, as MUMPS's do.
struct WholeMatrix {
  int order = 0;
  std::vector<int> rows, columns;
  std::vector<double> values;
  std::vector<double> noise;  ///< As in `Problem`, or empty.

  /// Entry by entry, to the rounding of its assembly.
  [[nodiscard]] bool is_symmetric() const;
  [[nodiscard]] WholeMatrix lower_triangle() const;

  struct Product {
    std::vector<double> value;
    std::vector<double> size;  ///< |A||x|
  };
  [[nodiscard]] Product times(std::span<const double> x, bool transposed = false) const;
};

/// Collective. The first worker gets all workers' parts in order, and the others nothing.
template <class T>
std::vector<T> gather_at_first(HostComm& host, std::vector<T> own) {
  const bool is_first = host.id() == 0;
  Parcels<T> out;
  if (!is_first) out[0] = std::exchange(own, {});
  for (auto& [from, part] : host.exchange(std::move(out))) {
    own.insert(own.end(), part.begin(), part.end());
    part = std::vector<T>();
  }
  return own;
}

/// Collective, and empty on the other workers.
WholeMatrix gather_matrix(const Matrix& a, const Buffer<double>* noise);
/// The same, without the pattern.
WholeMatrix gather_values(const Matrix& a, const Buffer<double>* noise);

}  // namespace rondo::detail
