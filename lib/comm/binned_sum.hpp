#pragma once

// Sums that have the same bits in any order, after Demmel and Nguyen (2015).
//
// The exponents are cut into bins of kWidth bits, on a fixed grid. A term is split into a whole
// number for each bin, and nothing is carried between bins. A sum keeps the three bins from that of
// its largest term down: at least 59 bits of that term. A bin is either kept whole or dropped
// whole, whenever the largest term arrives, so the order cannot matter. It holds 2^34 terms.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "rondo/comm/operators.hpp"

namespace rondo::detail {

class Bins {
 public:
  RONDO_HD void add(double term) {
    // A term stays below half of its top bin, so that its part in any higher one rounds to 0.
    const int bits_above = static_cast<int>(bits_of(term) >> 52 & 0x7FF) + 24 - kFirstBin * kWidth;
    if (bits_above > top_ * kWidth) raise_to((bits_above + kWidth - 1) / kWidth);
    const std::uint64_t scale_bits = static_cast<std::uint64_t>(1023 - unit_exponent()) << 52;
    double scale = 0;
    memcpy(&scale, &scale_bits, sizeof scale);
    double rest = term * scale;
    high_ += take_whole(rest);
    middle_ += take_whole(rest);
    low_ += take_whole(rest);
  }

  RONDO_HD void add(Bins other) {
    raise_to(other.top_);
    other.raise_to(top_);
    high_ += other.high_;
    middle_ += other.middle_;
    low_ += other.low_;
  }

  [[nodiscard]] RONDO_HD double total() const {
    constexpr double kStep = 1.0 / (1 << kWidth);
    if (top_ == kNotFinite) return NAN;
    const double rest = (static_cast<double>(middle_) + static_cast<double>(low_) * kStep) * kStep;
    return std::ldexp(static_cast<double>(high_) + rest, unit_exponent());
  }

 private:
  static constexpr int kWidth = 30;
  /// The lowest top bin. The two below it reach the least subnormal.
  static constexpr int kFirstBin = 2;
  /// Only an infinity or a NaN reaches this bin.
  static constexpr int kNotFinite = 68;

  RONDO_HD static std::uint64_t bits_of(double value) {
    std::uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
  }

  /// Returns the nearest whole number, and leaves what remains in units of the next bin. All of it
  /// is exact: adding the shift leaves that number in the low bits.
  RONDO_HD static std::int32_t take_whole(double& rest) {
    constexpr double kShift = 0x1.8p52;
    const double shifted = rest + kShift;
    rest = (rest - (shifted - kShift)) * (1 << kWidth);
    return static_cast<std::int32_t>(bits_of(shifted));
  }

  [[nodiscard]] RONDO_HD int unit_exponent() const { return (top_ + kFirstBin) * kWidth - 1075; }

  RONDO_HD void raise_to(int top) {
    const int steps = top - top_;
    if (steps <= 0) return;
    low_ = steps == 1 ? middle_ : steps == 2 ? high_ : 0;
    middle_ = steps == 1 ? high_ : 0;
    high_ = 0;
    top_ = top;
  }

  // No initialisers, so that it can lie in shared memory: `Bins{}` is zero.
  std::int64_t high_, middle_, low_;
  int top_;
};

/// An accumulator: see `PlainSum`.
template <int N>
struct BinnedSum {
  using Partial = Values<Bins, N>;
  using WithFlag = BinnedSum<N + 1>;
  static constexpr int kTerms = N;
  static constexpr bool kPlain = false;

  struct Merge {
    RONDO_HD Partial operator()(Partial a, const Partial& b) const {
      for (int k = 0; k < N; ++k) a[k].add(b[k]);
      return a;
    }
  };

  RONDO_HD static Partial zero() { return {}; }
  RONDO_HD static void add(Partial& partial, const Values<double, N>& terms) {
    for (int k = 0; k < N; ++k) partial[k].add(terms[k]);
  }
  RONDO_HD static Values<double, N> total(const Partial& partial) {
    Values<double, N> totals;
    for (int k = 0; k < N; ++k) totals[k] = partial[k].total();
    return totals;
  }
};

}  // namespace rondo::detail
