#pragma once

#include <array>
#include <vector>

#include "io/line_scanner.hpp"

namespace rondo::io {

/// The place of a number on its line.
struct CardField {
  /// The columns that are passed before it.
  int skip = 0;
  int width = 1;
  /// What Fortran would put after the point of a number that has none.
  int decimals = 0;
  /// By a `P`, which Fortran would apply to a number that has no exponent.
  bool scaled = false;
};

/// A Fortran format, such as `(16I5)` or `(1X,3(1P,E24.16))`. It is sent to workers as bytes.
struct CardFormat {
  std::array<char, 81> text{"(i1)"};
  int fields = 1;

  /// The fields of an array's first line, and then those of each later one.
  [[nodiscard]] std::array<std::vector<CardField>, 2> layout() const;
};

/// `line` is blamed if `text` is no such format.
CardFormat parse_card_format(std::string_view text, const LineScanner& line);

}  // namespace rondo::io
