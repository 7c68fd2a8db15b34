#pragma once

// A report as one message, between ranks of the same program.

#include "comm/mpi_link.hpp"
#include "rondo/solver/report.hpp"

namespace rondo::detail {

Bytes bytes_of(Report report);
Report report_from(const Bytes& bytes);

}  // namespace rondo::detail
