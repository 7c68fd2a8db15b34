#pragma once

#include <string_view>

#include "io/cards.hpp"
#include "io/entries.hpp"

namespace rondo::io {

/// A matrix by compressed columns. A dense one has only values, and a pattern has none.
struct BoeingArrays {
  Shape shape;
  CardArray pointers;
  CardArray indices;
  CardArray values;
  /// The one that states the shape.
  std::int64_t line = 0;
};

struct BoeingHeader {
  BoeingArrays matrix;
  /// With no columns if there is none.
  BoeingArrays rhs;
  /// Before the matrix's pointers.
  std::int64_t filled_lines = 0;
  /// Up to the end of the formats.
  std::int64_t bytes = 0;
};

bool looks_like_boeing(std::string_view start);

BoeingHeader read_boeing_header(const std::filesystem::path& path);

}  // namespace rondo::io
