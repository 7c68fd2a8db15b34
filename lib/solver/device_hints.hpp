#pragma once

#include <optional>
#include <string>

#include "op/registry.hpp"
#include "solver/intake.hpp"

namespace rondo::detail {

inline constexpr int kMostFields = 64;
inline constexpr int kMostDimensions = 3;

struct DeviceHints;

/// A worker's part of the caller's hints, on its device but not yet checked.
struct RawHints {
  Buffer<double> modes;
  std::optional<Indices> fields;
  View<const double> points;
  std::optional<RawRows> gradient, schur;
  std::optional<View<const double>> schur_diagonal;
  /// In place of all those: the hints of an earlier matrix with the same rows.
  std::shared_ptr<const DeviceHints> checked;

  /// For those that were on the host.
  struct {
    IndicesRoom fields;
    Buffer<double> points, schur_diagonal;
    RowsRoom gradient, schur;
  } room;
};

/// The same after their checks, in the form that parts take. They hold for any values.
struct DeviceHints {
  Unknowns unknowns;  ///< It points into the members below.
  std::optional<std::string> warning;

  Buffer<double> modes, coordinates;
  Buffer<std::int32_t> fields;
  std::unique_ptr<Matrix> gradient, schur;
};

/// Collective. Errors name the cause and the first bad row.
DeviceHints checked_hints(const Matrix& a, const SolverOptions& options, RawHints raw);

/// Throws for the point with that global index.
[[noreturn]] void refuse_point(GlobalIndex point);

}  // namespace rondo::detail
