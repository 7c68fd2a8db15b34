#include "digest.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "comm/binned_sum.hpp"
#include "sparse/hash.hpp"

namespace rondo::app {
namespace {

struct DigestTerms {
  std::int64_t nonzeros = 0;
  std::int64_t filled_diagonals = 0;
  /// Hashes of the entries above the diagonal, less those of their mirror images.
  std::uint64_t asymmetry = 0;
  detail::Bins sum{};
  detail::Bins squares{};
};

/// Of the largest value, but such that two to the minus that is a double.
int largest_exponent(HostComm& comm, const std::vector<double>& values) {
  double largest = std::numeric_limits<double>::min();
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return comm.all_reduce(std::ilogb(largest), Operation::max);
}

DigestTerms digest_rows(const HostRows& block, GlobalIndex first, double scale) {
  DigestTerms terms;
  for (GlobalIndex row = 0; row + 1 < std::ssize(block.offsets); ++row) {
    const GlobalIndex i = first + row;
    long double sum = 0;
    double squares = 0;
    for (Offset k = block.offsets[row]; k < block.offsets[row + 1]; ++k) {
      const GlobalIndex j = block.columns[k];
      const double value = block.values[k];
      if (value == 0) continue;
      ++terms.nonzeros;
      terms.filled_diagonals += i == j ? 1 : 0;
      sum += scale * value;
      squares += (scale * value) * (scale * value);
      const std::uint64_t place =
          detail::splitmix64(detail::splitmix64(std::min(i, j)) + std::max(i, j));
      const std::uint64_t hash = detail::splitmix64(place ^ std::bit_cast<std::uint64_t>(value));
      terms.asymmetry += i < j ? hash : j < i ? -hash : 0;
    }
    const auto rounded = static_cast<double>(sum);
    terms.sum.add(rounded);
    terms.sum.add(static_cast<double>(sum - rounded));
    terms.squares.add(squares);
  }
  return terms;
}

}  // namespace

Digest digest_of(HostComm& comm, const HostRows& block) {
  // Scaled values neither overflow nor vanish when they are squared.
  const int exponent = largest_exponent(comm, block.values);
  DigestTerms all;
  for (const DigestTerms& terms : comm.all_gather(
           digest_rows(block, block.partition.first(comm.id()), std::ldexp(1.0, -exponent)))) {
    all.nonzeros += terms.nonzeros;
    all.filled_diagonals += terms.filled_diagonals;
    all.asymmetry += terms.asymmetry;
    all.sum.add(terms.sum);
    all.squares.add(terms.squares);
  }
  const GlobalIndex rows = block.partition.rows();
  return {.rows = rows,
          .columns = block.global_columns,
          .nonzeros = all.nonzeros,
          .zero_diagonals = std::min(rows, block.global_columns) - all.filled_diagonals,
          .sum = std::ldexp(all.sum.total(), exponent),
          .frobenius_norm = std::ldexp(std::sqrt(all.squares.total()), exponent),
          .exactly_symmetric = rows == block.global_columns && all.asymmetry == 0};
}

}  // namespace rondo::app
