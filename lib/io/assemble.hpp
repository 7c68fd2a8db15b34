#pragma once

#include "io/entries.hpp"
#include "sparse/host_rows.hpp"

namespace rondo::io {

/// Collective: all of `source` as a matrix, as `read_matrix` describes it. The zeros of a dense
/// source are dropped, unless it has vectors and `keep_vectors` is set.
HostRows assemble_rows(HostComm& comm, EntrySource& source, bool keep_vectors = false);

/// Collective. Blocks of about equal weight, for rows of these `lengths`, worker after worker.
Partition balance_rows(HostComm& comm, std::span<const Offset> lengths);

}  // namespace rondo::io
