#include "io/column_walk.hpp"

#include <algorithm>

namespace rondo::io {

ColumnWalk::ColumnWalk(const std::filesystem::path& path, const BoeingHeader& header, bool rhs,
                       GlobalIndex first, GlobalIndex end, std::span<const LineCount> marks)
    : header_(header),
      arrays_(rhs ? header.rhs : header.matrix),
      pointers_(path),
      indices_(path),
      values_(path),
      column_(first - 1),
      end_(end) {
  std::vector<CardArray> before;
  if (rhs) before = {header.matrix.pointers, header.matrix.indices, header.matrix.values};
  const auto begin = [&](Cards& cards, const CardArray& array, std::int64_t item) {
    std::int64_t line = header.filled_lines + item / array.format.fields;
    for (const CardArray& earlier : before) line += earlier.lines();
    // Short of the line, so that some walk passes each comment, and refuses one that is too long.
    const auto past = std::ranges::lower_bound(marks, line, {}, &LineCount::filled);
    if (past != marks.begin()) cards.seek(past[-1]);
    for (std::int64_t ends = header.filled_lines; const CardArray& earlier : before) {
      cards.skip_to(ends += earlier.lines(), earlier);
    }
    cards.skip_to(line, array);
    cards.begin(array, item);
    before.push_back(array);
  };
  if (!shape().dense) {
    begin(pointers_, arrays_.pointers, first);
    read_ = column_end_ = pointers_.integer() - 1;
    if (read_ < 0 || read_ > (first == 0 ? 0 : shape().entries)) {
      pointers_.scan().refuse("the first column pointer is {}; this format counts from 1",
                              read_ + 1);
    }
    begin(indices_, arrays_.indices, read_);
  }
  begin(values_, arrays_.values, std::min(read_, arrays_.values.count));
}

std::vector<Entry> ColumnWalk::read(std::int64_t count) {
  std::vector<Entry> entries;
  for (; std::ssize(entries) < count && has_next(); ++read_) {
    Entry entry = shape().dense ? Entry{read_ % shape().rows, read_ / shape().rows, 0} : place();
    entry.value = arrays_.values.count > 0 ? values_.number() : 1;
    if (shape().symmetry != Symmetry::general) check_triangle(entry);
    entries.push_back(entry);
  }
  return entries;
}

void ColumnWalk::finish() {
  if (has_next() || read_ != shape().entries) {
    pointers_.scan().refuse("the column pointers cover {} entries, but line {} promises {}",
                            column_end_, arrays_.line, shape().entries);
  }
  // The right-hand sides, and as many guesses and solutions, have at least a number a line.
  const Shape& rhs = header_.rhs.shape;
  double lines_left = (3.0 * rhs.rows + 2) * rhs.columns + 2.0 * rhs.entries;
  while (values_.next_filled_line()) {
    if (--lines_left < 0) values_.scan().refuse("the file runs on past what its header promises");
  }
  values_.refuse_if_cut(header_.bytes);
}

bool ColumnWalk::has_next() {
  if (shape().dense) return read_ < shape().entries;
  while (read_ == column_end_ && column_ + 1 < end_) next_column();
  return read_ < column_end_;
}

Entry ColumnWalk::place() {
  const GlobalIndex row = indices_.integer();
  if (row < 1 || row > shape().rows) {
    indices_.scan().refuse("the row index {} is outside 1 to {}", row, shape().rows);
  }
  return {row - 1, column_, 0};
}

void ColumnWalk::next_column() {
  ++column_;
  const std::int64_t pointer = pointers_.integer();
  if (pointer <= column_end_ || pointer > shape().entries + 1) {
    pointers_.scan().refuse("the column pointer {} is outside {} to {}", pointer, column_end_ + 1,
                            shape().entries + 1);
  }
  column_end_ = pointer - 1;
}

void ColumnWalk::check_triangle(const Entry& entry) {
  triangles_ |= entry.row > entry.column ? 1 : entry.row < entry.column ? 2 : 0;
  if (triangles_ == kBothTriangles) {
    indices_.scan().refuse(
        "with entry ({}, {}) the file holds both triangles, but its type says that one stands "
        "for the other; keep one, or make the type's second letter U",
        entry.row + 1, entry.column + 1);
  }
  if (shape().symmetry == Symmetry::skew && entry.row == entry.column && entry.value != 0) {
    values_.scan().refuse("a skew-symmetric matrix has a zero diagonal, but this entry is {}",
                          entry.value);
  }
}

}  // namespace rondo::io
