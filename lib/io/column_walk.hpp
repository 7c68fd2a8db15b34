#pragma once

#include <span>
#include <vector>

#include "io/boeing_header.hpp"

namespace rondo::io {

/// Walks a Harwell-Boeing file's pointers, indices and values side by side, so that none of them is
/// stored.
class ColumnWalk {
 public:
  static constexpr int kBothTriangles = 3;

  /// Over the columns from `first` up to `end`; all of them if the arrays are dense. `marks` are
  /// places in the file, in order, that it may jump to.
  ColumnWalk(const std::filesystem::path& path, const BoeingHeader& header, bool rhs,
             GlobalIndex first, GlobalIndex end, std::span<const LineCount> marks = {});

  /// Up to `count` entries; none after the last.
  std::vector<Entry> read(std::int64_t count);
  /// After the last entry of the last column.
  void finish();

  /// A bit for each that has had an entry, if the matrix has symmetry.
  [[nodiscard]] int triangles() const { return triangles_; }

 private:
  [[nodiscard]] const Shape& shape() const { return arrays_.shape; }
  bool has_next();
  Entry place();
  void next_column();
  void check_triangle(const Entry& entry);

  BoeingHeader header_;
  BoeingArrays arrays_;
  Cards pointers_;
  Cards indices_;
  Cards values_;
  GlobalIndex column_;
  GlobalIndex end_;
  std::int64_t read_ = 0;
  std::int64_t column_end_ = 0;
  int triangles_ = 0;
};

}  // namespace rondo::io
