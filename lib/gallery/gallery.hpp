#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sparse/assembly.hpp"

namespace rondo::gallery {

/// For kernels: the user's number of a worker's i-th row.
struct UserRows {
  GlobalIndex first;
  const GlobalIndex* listed;

  RONDO_HD GlobalIndex operator()(Offset i) const { return listed ? listed[i] : first + i; }
};

/// A worker's rows on its device, with global columns that ascend.
struct DeviceRows {
  Partition partition;
  Buffer<Offset> offsets;
  Buffer<GlobalIndex> columns;
  Buffer<double> values;
  /// If the user numbers the unknowns otherwise, that number for each of these rows.
  std::optional<Buffer<GlobalIndex>> user_rows;

  [[nodiscard]] UserRows numbers(int worker) const {
    return {partition.first(worker), user_rows ? user_rows->data() : nullptr};
  }
  [[nodiscard]] detail::RawRows raw() const {
    return {offsets.view(), columns.view(), values.view()};
  }
};

/// A generated problem on a grid of `size` cells a side. docs/command-line.md defines each.
struct ProblemName {
  std::string name;
  GlobalIndex size = 0;

  bool operator==(const ProblemName&) const = default;
};

struct Problem {
  DeviceRows rows;
  bool constant_null_space = false;
  int block_size = 1;
  /// Its near null space: the worker's rows of so many vectors, one vector after another.
  int mode_count = 0;
  Buffer<double> modes;
};

const std::vector<std::string>& problem_names();

/// Reads "NAME:N".
ProblemName parse_problem(std::string_view text);

/// A worker's part of a grid: consecutive rows, or a near-cubic block.
enum class Cut { slabs, boxes };

/// Each worker generates its own rows. For `heat` they have the pattern, and `Heat` gives the
/// values.
Problem generate(Worker& worker, const ProblemName& problem, Cut cut = Cut::slabs);

}  // namespace rondo::gallery
