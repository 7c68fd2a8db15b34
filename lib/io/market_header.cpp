#include "io/market_header.hpp"

#include <algorithm>
#include <initializer_list>

#include "io/amgx.hpp"
#include "io/line_scanner.hpp"

namespace rondo::io {
namespace {

using Field = MarketHeader::Field;

std::string one_of(LineScanner& line, const char* what,
                   std::initializer_list<std::string_view> known) {
  const std::string_view word = line.word();
  std::string found = lower(word);
  if (std::find(known.begin(), known.end(), found) != known.end()) return found;
  if (found == "complex") line.refuse("complex values are not supported");
  std::string choices;
  for (const std::string_view choice : known) {
    choices.append(choices.empty() ? "" : ", ").append(choice);
  }
  if (word.empty()) line.refuse("the banner ends before its {}, one of: {}", what, choices);
  line.refuse("the banner's {} {} is none of: {}", what, quote(word), choices);
}

void read_banner(LineScanner& line, MarketHeader& header) {
  header.vector = one_of(line, "object", {"matrix", "vector"}) == "vector";
  header.shape.dense = one_of(line, "format", {"coordinate", "array"}) == "array";
  const std::string field =
      one_of(line, "field", {"real", "double", "integer", "unsigned-integer", "pattern"});
  header.field = field == "pattern"           ? Field::pattern
                 : field.ends_with("integer") ? Field::integer
                                              : Field::real;
  const std::string symmetry =
      one_of(line, "symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"});
  header.shape.symmetry = symmetry == "general"          ? Symmetry::general
                          : symmetry == "skew-symmetric" ? Symmetry::skew
                                                         : Symmetry::symmetric;
  if (line.has_word()) line.refuse("the banner has an extra word, {}", quote(line.word()));
  if (header.field == Field::pattern && header.shape.dense) {
    line.refuse("an array lists values, so its field cannot be pattern");
  }
  if (header.field == Field::pattern && header.shape.symmetry == Symmetry::skew) {
    line.refuse("a pattern has no signs, so it cannot be skew-symmetric");
  }
}

std::int64_t array_entries(const LineScanner& line, const Shape& shape) {
  if (static_cast<double>(shape.rows) * static_cast<double>(shape.columns) > 0x1p62) {
    line.refuse("no file can hold an array of {} x {}", shape.rows, shape.columns);
  }
  const std::int64_t all = shape.rows * shape.columns;
  if (shape.symmetry == Symmetry::general) return all;
  return (shape.symmetry == Symmetry::skew ? all - shape.rows : all + shape.rows) / 2;
}

void read_sizes(LineScanner& line, MarketHeader& header) {
  Shape& shape = header.shape;
  shape.rows = line.count("number of rows");
  shape.columns = header.vector ? 1 : line.count("number of columns");
  if (shape.symmetry != Symmetry::general && shape.rows != shape.columns) {
    line.refuse("a matrix with symmetry must be square, and this is {} x {}", shape.rows,
                shape.columns);
  }
  shape.vectors = header.vector || (shape.dense && shape.columns == 1);
  shape.entries = shape.dense ? array_entries(line, shape) : line.count("number of entries");
  if (line.has_word()) {
    line.refuse("the size line has an extra column, {}, for the banner's format, {}",
                quote(line.word()), shape.dense ? "array" : "coordinate");
  }
}

void check_room(const LineScanner& line, const MarketHeader& header, const TextStream& stream) {
  const AmgxOptions& amgx = header.amgx;
  const double room = stream.file_bytes() > 0 ? stream.most_content() : 0x1p62;
  const double appended = header.shape.rows * (amgx.diagonal ? 1.0 * amgx.block : 1.0);
  if (amgx.has_tail() && 2 * appended > room) {
    line.refuse("the header promises {:.0f} numbers after the entries, more than the file can hold",
                appended);
  }
  if (stream.file_bytes() <= 0) return;
  if (2.0 * header.numbers_a_line() * header.shape.entries > room) {
    line.refuse(
        "the size line promises {} entries, more than a file of {} bytes can hold; is it "
        "truncated?",
        header.shape.entries, stream.file_bytes());
  }
}

/// AmgX's reader skips a scalar zero, and then keeps the first entry that it gets for a position.
Repeats repeats_of(const MarketHeader& header) {
  const AmgxOptions& amgx = header.amgx;
  if (!amgx.is_given || header.shape.dense) return Repeats::all;
  if (amgx.sorted && header.shape.symmetry == Symmetry::general) return Repeats::all;
  return amgx.block == 1 ? Repeats::first_nonzero : Repeats::first;
}

void read_amgx_line(LineScanner& line, std::string_view first_word, MarketHeader& header) {
  if (first_word == "amgx" || first_word == "nvamg") read_amgx_options(line, header.amgx);
  if (first_word == "nvamgbinary") {
    line.refuse("AmgX's binary format is not supported; write it with matrix_writer=matrixmarket");
  }
}

MarketHeader plain_column(LineScanner line, PlainColumn plain) {
  const std::string_view word = line.word();
  const std::string start = lower(word.substr(0, 3));
  if (plain == PlainColumn::refuse) {
    line.refuse(
        "not a Matrix Market file: {} stands where a banner such as "
        "\"%%MatrixMarket matrix coordinate real general\" should; nor is it PETSc binary, "
        "Harwell-Boeing, or a hypre IJ file named NAME.00000",
        quote(word));
  }
  if (start.find_first_of("+-.0123456789#") != 0 && start != "nan" && start != "inf") {
    line.refuse(
        "not a Matrix Market file, nor a plain column of numbers: it starts with {}; put % "
        "before a title",
        quote(word));
  }
  return {.shape = {Shape::kUnknown, 1, Shape::kUnknown, Symmetry::general, true, true},
          .vector = true};
}

}  // namespace

MarketHeader read_market_header(TextStream& stream, PlainColumn plain) {
  constexpr std::size_t kPieceBytes = 1 << 14;
  MarketHeader header;
  bool has_banner = false;
  std::int64_t lines = 0;
  for (std::string piece; !(piece = stream.next(kPieceBytes)).empty();) {
    std::string_view text = piece;
    if (lines == 0) skip_byte_order_mark(text, stream.name());
    LineScanner line(text, stream.name(), lines);
    for (; !line.done() && !line.has_word(); line.next_line()) {
      const std::string mark = lower(line.rest().substr(0, 3));
      line.enter_comment();
      const std::string_view word = line.word();
      if (mark == "%%a" || mark == "%%n") read_amgx_line(line, lower(word), header);
      if (has_banner || !lower(word).starts_with("matrixmarket")) continue;
      if (lower(word) != "matrixmarket") {
        line.refuse("the banner starts with {}; separate its words by plain blanks", quote(word));
      }
      read_banner(line, header);
      has_banner = true;
    }
    lines = line.lines();
    if (line.done()) {
      if (stream.position() <= kMostPadding) continue;
      reject("{}, line {}: more than {} MiB of comments and blank lines", stream.name(), lines,
             kMostPadding >> 20);
    }
    if (has_banner) {
      read_sizes(line, header);
      check_amgx_options(line, header);
      check_room(line, header, stream);
      if (header.amgx.diagonal) header.shape.appended = header.shape.rows * header.amgx.block;
      header.shape.repeats = repeats_of(header);
      line.next_line();
    } else {
      header = plain_column(line, plain);
    }
    header.lines = line.lines();
    stream.unread(line.rest());
    return header;
  }
  stream.check_intact();
  if (has_banner) reject("{}, line {}: the file ends before its size line", stream.name(), lines);
  reject("{}: not a Matrix Market file: it {}", stream.name(),
         lines == 0 ? "is empty" : "holds only comments and blank lines");
}

}  // namespace rondo::io
