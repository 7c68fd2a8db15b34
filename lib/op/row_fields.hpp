#pragma once

#include "op/registry.hpp"

namespace rondo::detail {

/// The field of each own row. Without fields, it is the row's place in its node.
struct RowFields {
  int count;
  const std::int32_t* given;
  GlobalIndex first_row;

  RowFields(const Unknowns& unknowns, GlobalIndex first)
      : count(unknowns.field_count > 0 ? unknowns.field_count : unknowns.block_size),
        given(unknowns.field_count > 0 ? unknowns.fields : nullptr),
        first_row(first) {}
  explicit RowFields(const Problem& problem) : RowFields(problem.unknowns, problem.a.first_row()) {}

  RONDO_HD int operator()(Index i) const {
    return given != nullptr ? given[i] : static_cast<int>((first_row + i) % count);
  }
};

}  // namespace rondo::detail
