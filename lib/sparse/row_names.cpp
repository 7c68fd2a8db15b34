#include "sparse/row_names.hpp"

namespace rondo::detail {
namespace {

thread_local GlobalIndex first_named = 0;
thread_local std::shared_ptr<const std::vector<GlobalIndex>> given_names;

}  // namespace

std::string row_name(GlobalIndex row) {
  const GlobalIndex users = given_names ? given_names->at(row - first_named) : row;
  return "row " + std::to_string(users + 1) + " (counted from 1)";
}

void name_rows(GlobalIndex first, std::shared_ptr<const std::vector<GlobalIndex>> user_rows) {
  first_named = first;
  given_names = std::move(user_rows);
}

}  // namespace rondo::detail
