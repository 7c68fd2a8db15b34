#pragma once

#include <vector>

#include "precond/ilu/host_csr.hpp"

namespace rondo::detail {

/// A column for each row, all different, with nearly the largest product of magnitudes. Where the
/// matrix is structurally singular, the rows left over get the columns left over. `work` is set to
/// the entries visited, which are a bounded multiple of all.
std::vector<Index> match_large_entries(const HostCsr& a, Offset* work = nullptr);

}  // namespace rondo::detail
