#pragma once

// The layout that a GPU multiplies by. A slice is 32 consecutive rows, one for each lane of a warp,
// with their k-th entries side by side. It is one of two kinds, whichever is smaller:
//
// - banded: the rows have their entries at shared distances from the diagonal. Each distance is
//   stored once, with a mask of the rows that have it, and the values are padded with zeros. While
//   all rows have equal values in each band, the slice is uniform, and holds one value a band.
// - jagged: a column for each entry, and no padding: step k holds the rows that are longer than k.
//   In a narrow slice the columns are distances from the diagonal, in 16 bits.
//
// A row of more than kLongRow entries is left out. Warps sum its segments from the CSR arrays, and
// its lane then adds those sums. So a row's order of summation depends on its length alone.

#include <cstdint>
#include <limits>

#include "sparse/csr.hpp"

namespace rondo::detail {

inline constexpr int kSliceRows = 32;
inline constexpr int kLongRow = 128;
inline constexpr std::uint8_t kLongMark = 255;

/// Plain words, which a kernel takes apart in few instructions.
struct alignas(16) Slice {
  static constexpr unsigned kWidth = 0xFF;
  static constexpr unsigned kBanded = 1 << 8;
  static constexpr unsigned kUniform = 1 << 9;
  static constexpr unsigned kNarrow = 1 << 10;
  static constexpr unsigned kBoundary = 1 << 11;  ///< A row of it needs ghosts.
  /// It starts at a multiple of so many values, and of so many indices.
  static constexpr Offset kValueUnit = 16;
  static constexpr Offset kIndexUnit = 8;

  Index first_row;
  unsigned shape;
  unsigned value_units;
  unsigned index_units;

  [[nodiscard]] RONDO_HD bool is(unsigned flag) const { return (shape & flag) != 0; }
  [[nodiscard]] RONDO_HD int width() const { return static_cast<int>(shape & kWidth); }
  template <class T>
  RONDO_HD T* values_in(T* all) const {
    return all + value_units * kValueUnit;
  }
  template <class T>
  RONDO_HD T* indices_in(T* all) const {
    return all + index_units * kIndexUnit;
  }
};

struct Segment {
  Offset first;
  Index count;
  bool boundary;
};

template <class Value>
struct SlicesView {
  Index rows;
  Index own_columns;
  const Value* values;
  const Index* indices;         ///< Columns; or a distance and a mask for each band.
  const std::uint8_t* lengths;  ///< Of each row.
  const Offset* first_segments;
  const double* segment_sums;
};

/// Empty on the host, which multiplies by the CSR arrays.
class Slices {
 public:
  /// The offsets of `csr` must outlive it, and its other arrays too unless it `holds_all`.
  Slices(Queue& queue, const CsrView& csr, bool has_ghosts);

  /// Brings the values of `csr`, which has the same pattern, into this layout.
  void arrange(Queue& queue, const CsrView& csr, double* values);
  /// Copies `scale` times such values. The copy is good until the next `arrange`.
  void round(Queue& queue, const double* values, double scale, float* rounded) const;

  template <class Value>
  [[nodiscard]] SlicesView<Value> view(const Value* values) const {
    return {csr_.rows,           csr_.own_columns, values,
            indices_.data(),     lengths_.data(),  first_segments_.data(),
            segment_sums_.data()};
  }

  /// No row is longer.
  [[nodiscard]] Offset widest() const { return widest_; }
  /// No row is left to the CSR arrays.
  [[nodiscard]] bool holds_all() const { return !slices_.empty() && segments_.empty(); }
  [[nodiscard]] std::size_t value_count() const { return value_count_; }
  [[nodiscard]] const CsrView& csr() const { return csr_; }
  [[nodiscard]] View<const Slice> all() const { return slices_.view(); }
  [[nodiscard]] View<const Slice> boundary() const { return boundary_.view(); }
  [[nodiscard]] bool has_jagged_interior() const { return has_jagged_interior_; }
  [[nodiscard]] View<const Segment> segments() const { return segments_.view(); }
  [[nodiscard]] double* segment_sums() { return segment_sums_.data(); }
  /// What a product reads, with values of that size. It waits.
  [[nodiscard]] double product_bytes(Queue& queue, std::size_t value_bytes) const;

 private:
  CsrView csr_;
  std::size_t value_count_ = 0;
  Offset widest_ = std::numeric_limits<Offset>::max();
  bool has_jagged_interior_ = false;
  Buffer<Slice> slices_;
  Buffer<Index> indices_;
  Buffer<std::uint8_t> lengths_;
  Buffer<Slice> boundary_;
  Buffer<Offset> first_segments_;
  Buffer<Segment> segments_;
  Buffer<double> segment_sums_;
};

}  // namespace rondo::detail
