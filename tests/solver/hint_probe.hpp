#pragma once

// Small systems with hints, and a part that tells what reaches it of them.

#include <map>
#include <optional>

#include "support/system.hpp"

namespace rondo::test {

/// An application's system, whole. Row i has the diagonal 1000 + i, by which the probe knows it in
/// any numbering.
struct Hinted {
  /// Nodes of 3 unknowns in a plane, coupled in no good order. With `supports`, some lack one.
  static Hinted structure(int nodes, bool supports);
  /// Edges between points in space. Some have one node or none, and all have a stored zero.
  static Hinted edges(int count, int nodes);

  /// Makes field 2 the pressure, with a Schur complement that couples each of its rows to the next.
  void add_schur(bool diagonal);

  Sparse a, gradient, schur;
  std::vector<std::int32_t> fields;
  std::vector<int> node_of_row;
  int dimensions = 0;
  Vector points;
  std::optional<int> pressure_field;
};

/// Options whose preconditioner is the probe.
SolverOptions probing();

/// Collective. Checks that the probe's last set-up had all that `given` holds.
void check_probe(const Hinted& given, int block_size, bool keeps_nodes_together = false);

}  // namespace rondo::test
