#include "rondo/sparse/survey.hpp"

#include <array>
#include <cfloat>
#include <cmath>

#include "rondo/comm/host_comm.hpp"
#include "rondo/comm/sum.hpp"
#include "rondo/runtime/error.hpp"
#include "rondo/sparse/find.hpp"
#include "rondo/sparse/hash.hpp"

namespace rondo::detail {
namespace {

/// The sums are the team's; the extremes are this worker's.
struct Tally {
  // Positive, negative and tiny diagonals; unbalanced and diffusive rows; outweighed diagonals;
  // and the rows' leaks.
  Sums<7> counts;
  Sums<2> probe;
  std::int64_t least_bits;  // Positive doubles are ordered as their bits are.
  std::int64_t greatest_bits;
  std::int64_t longest_row;
};

RONDO_HD std::int64_t bits_of(double value) {
  std::int64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

void scan_rows(SumWorkspace& sums, CsrView a, double* sizes, double* scales, Tally* tally) {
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
    sizes[row] = largest;
    scales[row] = 1 / std::sqrt(largest);
    atomic_min(&tally->least_bits, bits_of(largest));
    atomic_max(&tally->greatest_bits, bits_of(largest));
    atomic_max(&tally->longest_row, a.offsets[row + 1] - a.offsets[row]);
    const bool leaks = magnitude > std::fabs(diagonal) && std::fabs(total) < std::fabs(diagonal);
    const bool diffusive =
        std::fabs(total) < 0.02 * magnitude && magnitude < 2.6 * std::fabs(diagonal);
    return Sums<7>{{diagonal > 0 ? 1.0 : 0.0, diagonal < 0 ? 1.0 : 0.0,
                    std::fabs(diagonal) < 1e-8 * largest ? 1.0 : 0.0,
                    std::fabs(total) > 16 * DBL_EPSILON * magnitude ? 1.0 : 0.0,
                    diffusive ? 1.0 : 0.0, magnitude > 2.1 * std::fabs(diagonal) ? 1.0 : 0.0,
                    leaks ? total / diagonal : 0.0}};
  };
  sum<7>(sums, a.rows, row_facts, [=] RONDO_HD(const Sums<7>& totals) { tally->counts = totals; });
}

// With a weight h(i, j) = -h(j, i) drawn by a hash, the sum of h(i, j) a_ij is 0 for a symmetric
// matrix, and about the norm of A - A^T otherwise. That needs no transpose.
void probe_symmetry(SumWorkspace& sums, CsrView a, GlobalIndex first, const GlobalIndex* ghost_rows,
                    const double* scales, const double* ghost_scales, Tally* tally) {
  const auto row_probe = [=] RONDO_HD(Index row) {
    Sums<2> terms{};
    const GlobalIndex i = first + row;
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const Index column = a.columns[k];
      const GlobalIndex j =
          column < a.own_columns ? first + column : ghost_rows[column - a.own_columns];
      const double scaled = a.values[k] * (scales[row] * a.at(column, scales, ghost_scales));
      const double weight = 0.5 + uniform((i < j ? i : j) * 0x100000001B3ULL + (i < j ? j : i));
      terms[0] += (i < j ? weight : j < i ? -weight : 0) * scaled;
      terms[1] += scaled * scaled;
    }
    return terms;
  };
  sum<2>(sums, a.rows, row_probe, [=] RONDO_HD(const Sums<2>& totals) { tally->probe = totals; });
}

void refuse_empty_row(Matrix& a, const double* sizes) {
  const auto empty =
      find_first(a.worker().queue(), a.rows(), [=] RONDO_HD(Index row) { return sizes[row] == 0; });
  if (empty) {
    throw Error(ErrorKind::invalid_input,
                row_name(a.first_row() + *empty) +
                    " has no nonzero entry, so the matrix is singular; "
                    "remove that unknown, or give it a 1 on the diagonal");
  }
  a.worker().barrier();
}

}  // namespace

Survey survey(Matrix& a, SumWorkspace& sums, View<double> row_sizes) {
  Queue& queue = a.worker().queue();
  HostComm& host = host_comm(a.worker());
  const Tally start{.least_bits = bits_of(DBL_MAX)};
  Buffer<Tally> tally(queue, View(&start, 1));
  Buffer<double> scales(queue, a.rows());
  const Buffer<GlobalIndex> ghost_rows(queue, a.ghosts());
  host.barrier();
  scan_rows(sums, a.csr(), row_sizes.data(), scales.data(), tally.data());
  a.halo().exchange(scales.data());
  probe_symmetry(sums, a.csr(), a.first_row(), ghost_rows.data(), scales.data(),
                 a.halo().ghosts<double>(), tally.data());
  const Tally found = read_one(queue, tally.data());

  std::array extremes{-found.least_bits, found.greatest_bits, found.longest_row};
  host.all_reduce(std::span<std::int64_t>(extremes), Operation::max);
  extremes[0] = -extremes[0];
  const auto sizes = from_bytes<double>(std::as_bytes(std::span(extremes)));
  if (sizes[0] == 0) refuse_empty_row(a, row_sizes.data());
  constexpr double kRounding = 1e-11;
  return {.rows = a.row_partition().rows(),
          .nonzeros = host.all_reduce(a.nonzeros(), Operation::plus),
          .symmetric = std::fabs(found.probe[0]) <= kRounding * std::sqrt(found.probe[1]),
          .positive_diagonals = static_cast<GlobalIndex>(found.counts[0]),
          .negative_diagonals = static_cast<GlobalIndex>(found.counts[1]),
          .tiny_diagonals = static_cast<GlobalIndex>(found.counts[2]),
          .diffusive_rows = static_cast<GlobalIndex>(found.counts[4]),
          .outweighed_diagonals = static_cast<GlobalIndex>(found.counts[5]),
          .rows_sum_to_zero = found.counts[3] == 0,
          .least_row = sizes[0],
          .greatest_row = sizes[1],
          .mean_leak = found.counts[6] / static_cast<double>(a.row_partition().rows()),
          .longest_row = extremes[2]};
}

}  // namespace rondo::detail
