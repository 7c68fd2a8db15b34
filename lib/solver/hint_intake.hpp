#pragma once

#include "rondo/runtime/error.hpp"
#include "solver/device_hints.hpp"

namespace rondo::detail {

/// A worker's rows within one of the caller's blocks.
struct BlockPart {
  std::size_t block;
  std::int64_t block_rows, first, count;
  bool is_last;
  GlobalIndex first_global_row;
};

/// Brings that part of each hint to the worker's device.
RawHints fetch_hints(Intake& intake, const SolverOptions& options, const BlockPart& part);

// What can be seen of a block's hints without their arrays.
void check_hint_rows(const Rows& hint, std::int64_t block_rows);
void check_dimensions(int dimensions);
void check_point_count(const Points& points);

/// Runs `work`, which is not collective, and starts its errors with the hint's name, if there is
/// one.
template <class Work>
auto for_hint(const char* name, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (name == nullptr) throw;
    throw Error(error.kind(), name + (": " + std::string(error.what())));
  }
}

}  // namespace rondo::detail
