#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "rondo/runtime/api.hpp"

namespace rondo {

enum class AmgSmoother { chebyshev, l1_jacobi };
enum class AmgPrecision { single, double_ };

/// As the command line spells them.
RONDO_API const char* to_string(AmgSmoother smoother);
RONDO_API const char* to_string(AmgPrecision precision);

/// For experts. What is left unset is chosen from the matrix.
struct AmgOptions {
  /// From 0 to 1: a coupling is strong if it is at least this share of the largest in its row.
  std::optional<double> strength;
  std::optional<AmgSmoother> smoother;
  /// From 1 to 8, before and after the coarse correction on every level: Chebyshev's degree.
  std::optional<int> sweeps;
  std::optional<AmgPrecision> precision;

  bool operator==(const AmgOptions&) const = default;
};

struct AmgLevel {
  std::int64_t rows = 0;
  std::int64_t nonzeros = 0;
  int workers = 0;  ///< That hold rows of it.
  AmgPrecision precision = AmgPrecision::double_;

  bool operator==(const AmgLevel&) const = default;
};

struct AmgHierarchy {
  std::vector<AmgLevel> levels;    ///< The finest first.
  double operator_complexity = 0;  ///< The nonzeros of all levels over those of the finest.
};

}  // namespace rondo
