#pragma once

#include <cstdint>

#include "comm/host_comm.hpp"
#include "sparse/host_rows.hpp"

namespace rondo::app {

/// A matrix in a few numbers, whose bits do not depend on the partition.
struct Digest {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  /// Stored zeros do not count.
  std::int64_t nonzeros = 0;
  std::int64_t zero_diagonals = 0;
  double sum = 0;
  double frobenius_norm = 0;
  bool exactly_symmetric = false;
};

/// Collective.
Digest digest_of(HostComm& comm, const HostRows& block);

}  // namespace rondo::app
