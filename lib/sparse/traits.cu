#include "sparse/traits.hpp"

#include <array>
#include <cfloat>
#include <cmath>

#include "comm/host_comm.hpp"
#include "comm/sum.hpp"
#include "runtime/atomic.hpp"
#include "runtime/scan.hpp"
#include "sparse/hash.hpp"

namespace rondo::detail {
namespace {

/// The sums are the team's; the extremes are this worker's.
struct Totals {
  // Positive, negative and tiny diagonals; balanced and diffusive rows; outweighed diagonals;
  // the rows' leaks; and inactive rows.
  Sums<8> counts;
  Sums<2> probe;
  std::int64_t least_bits;
  std::int64_t greatest_bits;
  std::int64_t longest_row;
  std::int64_t has_leak, has_feeble_diagonal;
};

void scan_rows(SumWorkspace& sums, CsrView a, double* weights, double* scales, Totals* totals) {
  const auto row_facts = [=] RONDO_HD(Index row) {
    double largest = 0;
    double total = 0;
    double magnitude = 0;
    double diagonal = 0;
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const double value = a.values[k];
      largest = std::fmax(largest, std::fabs(value));
      total += value;
      magnitude += std::fabs(value);
      if (a.columns[k] == row) diagonal = value;
    }
    const double weight = weights[row] = weight_of(largest);
    scales[row] = std::sqrt(weight);
    if (largest > 0) atomic_min(&totals->least_bits, bits_of(largest));
    atomic_max(&totals->greatest_bits, bits_of(largest));
    atomic_max(&totals->longest_row, a.length(row));
    const bool leaks = magnitude > std::fabs(diagonal) && std::fabs(total) < std::fabs(diagonal);
    atomic_max(&totals->has_leak, std::fabs(total) > 16 * DBL_EPSILON * magnitude ? 1 : 0);
    atomic_max(&totals->has_feeble_diagonal, magnitude > 8 * std::fabs(diagonal) ? 1 : 0);
    const bool balanced = std::fabs(total) < 0.02 * magnitude;
    const bool diffusive = balanced && magnitude < 3.1 * std::fabs(diagonal);
    return Sums<8>{{diagonal > 0 ? 1.0 : 0.0, diagonal < 0 ? 1.0 : 0.0,
                    std::fabs(diagonal) < 1e-8 * largest ? 1.0 : 0.0, balanced ? 1.0 : 0.0,
                    diffusive ? 1.0 : 0.0, magnitude > 2.1 * std::fabs(diagonal) ? 1.0 : 0.0,
                    leaks ? total / diagonal : 0.0, largest == 0 ? 1.0 : 0.0}};
  };
  sum<8>(sums, a.rows, row_facts, [=] RONDO_HD(const Sums<8>& sum) { totals->counts = sum; });
}

// With a weight h(i, j) = -h(j, i) drawn by a hash, the sum of h(i, j) a_ij is 0 for a symmetric
// matrix, and about the norm of A - A^T otherwise. That needs no transpose.
void probe_symmetry(SumWorkspace& sums, CsrView a, const double* scales, const double* ghost_scales,
                    Totals* totals) {
  const auto row_probe = [=] RONDO_HD(Index row) {
    Sums<2> terms{};
    const GlobalIndex i = a.global(row);
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const Index column = a.columns[k];
      const GlobalIndex j = a.global(column);
      const double of_column = a.at(column, scales, ghost_scales);
      const double scaled = a.values[k] * (scales[row] * (of_column > 0 ? of_column : scales[row]));
      const double weight = 0.5 + uniform((i < j ? i : j) * 0x100000001B3ULL + (i < j ? j : i));
      terms[0] += (i < j ? weight : j < i ? -weight : 0) * scaled;
      terms[1] += scaled * scaled;
    }
    return terms;
  };
  sum<2>(sums, a.rows, row_probe, [=] RONDO_HD(const Sums<2>& sum) { totals->probe = sum; });
}

}  // namespace

MatrixTraits traits_of(Matrix& a, SumWorkspace& sums, View<double> row_weights) {
  Queue& queue = a.worker().queue();
  HostComm& host = host_comm(a.worker());
  const Totals start{.least_bits = bits_of(DBL_MAX)};
  Buffer<Totals> totals(queue, View(&start, 1));
  Buffer<double> scales(queue, a.rows());
  host.barrier();
  scan_rows(sums, a.csr(), row_weights.data(), scales.data(), totals.data());
  a.halo().exchange(scales.data());
  probe_symmetry(sums, a.csr(), scales.data(), a.halo().ghosts<double>(), totals.data());
  const Totals found = read_one(queue, totals.data());

  std::array extremes{-found.least_bits, found.greatest_bits, found.longest_row, found.has_leak,
                      found.has_feeble_diagonal};
  host.all_reduce(std::span<std::int64_t>(extremes), Operation::max);
  extremes[0] = -extremes[0];
  const auto sizes = from_bytes<double>(std::as_bytes(std::span(extremes)));
  const GlobalIndex rows = a.row_partition().rows();
  const auto count = [&](int k) { return static_cast<GlobalIndex>(found.counts[k]); };
  const GlobalIndex inactive = count(7);
  const bool is_negative = count(1) > count(0);
  constexpr double kRounding = 1e-11;
  return {.rows = rows,
          .nonzeros = a.global_nonzeros(),
          .inactive_rows = inactive,
          .symmetric = std::fabs(found.probe[0]) <= kRounding * std::sqrt(found.probe[1]),
          .positive_diagonals = count(0) + (is_negative ? 0 : inactive),
          .negative_diagonals = count(1) + (is_negative ? inactive : 0),
          .tiny_diagonals = count(2),
          .balanced_rows = count(3),
          .diffusive_rows = count(4),
          .outweighed_diagonals = count(5),
          .has_feeble_diagonal = extremes[4] != 0,
          .rows_sum_to_zero = extremes[3] == 0,
          .least_row = inactive == rows ? 1 : sizes[0],
          .greatest_row = inactive == rows ? 1 : sizes[1],
          .mean_leak = found.counts[6] / std::fmax(static_cast<double>(rows - inactive), 1),
          .longest_row = extremes[2]};
}

}  // namespace rondo::detail
