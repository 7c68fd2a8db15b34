#pragma once

#include "io/entries.hpp"
#include "io/text_stream.hpp"

namespace rondo::io {

/// Whether a file with no banner may be a plain column of numbers.
enum class PlainColumn { refuse, accept };

/// What an `%%AMGX` line adds to the banner.
struct AmgxOptions {
  std::int64_t block = 1;
  /// The index of the first row and column.
  int base = 1;
  bool diagonal = false;
  bool rhs = false;
  bool solution = false;
  /// AmgX passes such a general matrix on as it is, so that its products add repeated entries.
  bool sorted = false;
  bool is_given = false;

  [[nodiscard]] bool has_tail() const { return diagonal || rhs || solution; }
};

struct MarketHeader {
  enum class Field { real, integer, pattern };

  Shape shape;
  Field field = Field::real;
  /// The `vector` object, whose entries have no column index.
  bool vector = false;
  /// The lines before the entries; the last is the size line.
  std::int64_t lines = 0;
  AmgxOptions amgx;

  [[nodiscard]] int numbers_a_line() const {
    return (shape.dense ? 0 : vector ? 1 : 2) + (field == Field::pattern ? 0 : 1);
  }
};

/// Reads the banner and the size line, and leaves `stream` at the entries.
MarketHeader read_market_header(TextStream& stream, PlainColumn plain);

}  // namespace rondo::io
