#include "sparse/traits.hpp"

#include <array>
#include <cfloat>
#include <cmath>

#include "comm/host_comm.hpp"
#include "comm/sum.hpp"
#include "runtime/atomic.hpp"
#include "runtime/scan.hpp"
#include "sparse/hash.hpp"
#include "sparse/row_totals.hpp"

namespace rondo::detail {
namespace {

/// The sums are the team's; the extremes are this worker's.
struct Totals {
  // Positive, negative and tiny diagonals; balanced and diffusive rows; outweighed diagonals;
  // the rows' leaks; and inactive rows.
  Sums<8> counts;
  Sums<4> probe;
  std::int64_t least_bits;
  std::int64_t greatest_bits;
  std::int64_t least_leak_bits;
  std::int64_t longest_row;
  std::int64_t has_leak, has_feeble_diagonal, heaviness_bits, has_overflow;
  std::int64_t has_coupled[2];  ///< With a positive diagonal, and with a negative one.
};

/// Threads that store one value need no atomic, for which each would wait its turn.
RONDO_HD void raise_if(bool holds, std::int64_t& flag) {
  if (holds && flag == 0) flag = 1;
}

struct RowSums {
  double largest, total, magnitude, diagonal;
};

struct AddRowSums {
  RONDO_HD RowSums operator()(const RowSums& a, const RowSums& b) const {
    return {std::fmax(a.largest, b.largest), a.total + b.total, a.magnitude + b.magnitude,
            a.diagonal + b.diagonal};
  }
};

void scan_rows(SumWorkspace& sums, const Matrix& matrix, double* weights, double* scales,
               Totals* totals, View<RowSums> room) {
  const CsrView a = matrix.csr();
  const auto entry = [=] RONDO_HD(Index row, Index column, double value) {
    return RowSums{std::fabs(value), value, std::fabs(value), column == row ? value : 0};
  };
  const auto sums_of = row_totals<RowSums, AddRowSums>(matrix, entry, room);
  const bool measures_rows = !room.empty();
  // Passes alternate in direction, so that each starts on the rows that the last left in the cache.
  const auto row_facts = [=] RONDO_HD(Index from_last) {
    const Index row = a.rows - 1 - from_last;
    const auto [largest, total, magnitude, diagonal] = sums_of(row);
    const double weight = weights[row] = weight_of(largest);
    const bool is_coupled = magnitude > std::fabs(diagonal);
    scales[row] = (is_coupled ? 1 : -1) * std::sqrt(weight);
    if (largest > 0) atomic_min(&totals->least_bits, bits_of(largest));
    atomic_max(&totals->greatest_bits, bits_of(largest));
    if (measures_rows) atomic_max(&totals->longest_row, sums_of.entries.length(row));
    const double leak = std::fabs(total) < std::fabs(diagonal) ? std::fabs(total / diagonal) : 1;
    if (is_coupled) atomic_min(&totals->least_leak_bits, bits_of(leak));
    raise_if(is_coupled, totals->has_coupled[diagonal < 0 ? 1 : 0]);
    raise_if(std::fabs(total) > 16 * DBL_EPSILON * magnitude, totals->has_leak);
    raise_if(magnitude > 8 * std::fabs(diagonal), totals->has_feeble_diagonal);
    raise_if(!std::isfinite(magnitude), totals->has_overflow);
    const bool balanced = std::fabs(total) < 0.02 * magnitude;
    const bool diffusive = balanced && magnitude < 3.1 * std::fabs(diagonal);
    return Sums<8>{{diagonal > 0 ? 1.0 : 0.0, diagonal < 0 ? 1.0 : 0.0,
                    std::fabs(diagonal) < 1e-8 * largest ? 1.0 : 0.0, balanced ? 1.0 : 0.0,
                    diffusive ? 1.0 : 0.0, magnitude > 2.1 * std::fabs(diagonal) ? 1.0 : 0.0,
                    is_coupled ? leak : 0.0, largest == 0 ? 1.0 : 0.0}};
  };
  sum<8>(sums, a.rows, row_facts, [=] RONDO_HD(const Sums<8>& sum) { totals->counts = sum; });
}

// With a weight h(i, j) = -h(j, i) drawn by a hash, the sum of h(i, j) a_ij is 0 for a symmetric
// matrix, and about the norm of A - A^T otherwise. That needs no transpose. The scale of a row that
// holds only its diagonal is negated, and the last sum counts those rows.
void probe_symmetry(SumWorkspace& sums, const Matrix& matrix, const double* scales, Totals* totals,
                    View<Sums<4>> room) {
  const CsrView a = matrix.csr();
  const double* const ghost_scales = matrix.halo().ghosts<double>();
  const auto entry = [=] RONDO_HD(Index row, Index column, double value) {
    const GlobalIndex i = a.global(row);
    const GlobalIndex j = a.global(column);
    const double own = std::fabs(scales[row]);
    const double theirs = a.at(column, scales, ghost_scales);
    const double scaled = value * (own * (theirs != 0 ? std::fabs(theirs) : own));
    const double weight = 0.5 + uniform((i < j ? i : j) * 0x100000001B3ULL + (i < j ? j : i));
    const double term = (i < j ? weight : j < i ? -weight : 0) * scaled;
    const double heaviness = std::fabs(value) * theirs * theirs;
    if (theirs > 0 && heaviness > 1.01) atomic_max(&totals->heaviness_bits, bits_of(heaviness));
    return theirs > 0 ? Sums<4>{{term, 0, scaled * scaled, 0}}
                      : Sums<4>{{0, term, column == row ? scaled * scaled : 0,
                                 column == row && theirs < 0 ? 1.0 : 0.0}};
  };
  sum<4>(sums, a.rows, row_totals<Sums<4>, Plus>(matrix, entry, room),
         [=] RONDO_HD(const Sums<4>& sum) { totals->probe = sum; });
}

}  // namespace

MatrixTraits traits_of(Matrix& a, SumWorkspace& sums, View<double> row_weights) {
  Queue& queue = a.worker().queue();
  HostComm& host = host_comm(a.worker());
  Buffer<double> scales(queue, a.rows());
  Buffer<RowSums> sums_of_long_rows = room_for_long_rows<RowSums>(a);
  Buffer<Sums<4>> probes_of_long_rows = room_for_long_rows<Sums<4>>(a);
  const Totals start{.least_bits = bits_of(DBL_MAX),
                     .least_leak_bits = bits_of(1.0),
                     .longest_row = sums_of_long_rows.empty() ? a.slices()->widest() : 0};
  Buffer<Totals> totals(queue, View(&start, 1));
  host.barrier();
  scan_rows(sums, a, row_weights.data(), scales.data(), totals.data(), sums_of_long_rows.view());
  a.halo().exchange(scales.data());
  probe_symmetry(sums, a, scales.data(), totals.data(), probes_of_long_rows.view());
  const Totals found = read_one(queue, totals.data());

  std::array extremes{-found.least_bits,    found.greatest_bits,       found.longest_row,
                      found.has_leak,       found.has_feeble_diagonal, found.heaviness_bits,
                      found.has_coupled[0], found.has_coupled[1],      -found.least_leak_bits,
                      found.has_overflow};
  host.all_reduce(std::span<std::int64_t>(extremes), Operation::max);
  for (const int least : {0, 8}) extremes[least] = -extremes[least];
  const auto sizes = from_bytes<double>(std::as_bytes(std::span(extremes)));
  const GlobalIndex rows = a.row_partition().rows();
  const auto count = [&](int k) { return static_cast<GlobalIndex>(found.counts[k]); };
  const GlobalIndex inactive = count(7);
  const GlobalIndex coupled = rows - inactive - static_cast<GlobalIndex>(found.probe[3]);
  const bool is_negative = count(1) > count(0);
  constexpr double kRounding = 1e-11;
  constexpr double kSingleRounding = 1e-6;
  const double norm = std::sqrt(found.probe[2]);
  return {.rows = rows,
          .nonzeros = a.global_nonzeros(),
          .inactive_rows = inactive,
          .symmetric = std::fabs(found.probe[0]) + std::fabs(found.probe[1]) <= kRounding * norm,
          .nearly_symmetric = std::fabs(found.probe[0]) <= kSingleRounding * norm,
          .positive_diagonals = count(0) + (is_negative ? 0 : inactive),
          .negative_diagonals = count(1) + (is_negative ? inactive : 0),
          .coupled_rows = coupled,
          .coupled_sign = static_cast<int>(extremes[6] - extremes[7]),
          .tiny_diagonals = count(2),
          .balanced_rows = count(3),
          .diffusive_rows = count(4),
          .outweighed_diagonals = count(5),
          .has_feeble_diagonal = extremes[4] != 0,
          .heaviness = std::fmax(sizes[5], 1),
          .rows_sum_to_zero = extremes[3] == 0,
          .least_row = inactive == rows ? 1 : sizes[0],
          .greatest_row = inactive == rows ? 1 : sizes[1],
          .mean_leak = found.counts[6] / std::fmax(static_cast<double>(coupled), 1),
          .least_leak = sizes[8],
          .longest_row = extremes[2],
          .has_overflow = extremes[9] != 0};
}

}  // namespace rondo::detail
