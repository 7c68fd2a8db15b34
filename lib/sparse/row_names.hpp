#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sparse/partition.hpp"

namespace rondo::detail {

/// As messages name one of this worker's rows.
std::string row_name(GlobalIndex row);

/// For a program that renumbers its user's system: this worker's thread names row `first + i` as
/// `user_rows[i]` from now on. Null ends that.
void name_rows(GlobalIndex first, std::shared_ptr<const std::vector<GlobalIndex>> user_rows);

}  // namespace rondo::detail
