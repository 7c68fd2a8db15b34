#pragma once

#include <array>
#include <optional>

#include "partition/renumbering.hpp"

namespace rondo::partition {

/// Where each of a worker's rows lies, if that is known. Rows that lie near are likely coupled.
using Position = std::array<double, 3>;
using Positions = std::vector<std::optional<Position>>;

/// Collective. On a line, in the order of the rows with a zero diagonal: each of those constraints
/// lies with the unknowns that it has.
Positions positions_by_constraints(HostComm& comm, const HostRows& rows);

/// Collective. Recursive coordinate bisection, balanced by entries, if that more than halves the
/// halos of the rows' own blocks. A row with no position lies where the row before it does, and one
/// that `joins` that row stays with it. A worker's rows keep the user's order.
std::optional<Renumbering> partition_by_position(HostComm& comm, const HostRows& rows,
                                                 const Positions& positions,
                                                 const std::vector<bool>& joins);

}  // namespace rondo::partition
