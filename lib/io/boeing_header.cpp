#include "io/boeing_header.hpp"

namespace rondo::io {
namespace {

LineScanner header_line(Cards& cards) {
  if (!cards.next_filled_line()) cards.scan().refuse("the file ends within its header");
  return cards.scan();
}

/// Returns whether the matrix has values.
bool read_type(LineScanner& line, Shape& shape) {
  const std::string_view word = line.word();
  const std::string type = lower(word);
  const auto is = [&](int place, std::string_view letters) {
    return letters.find(type[place]) != std::string_view::npos;
  };
  if (type.size() != 3 || !is(0, "ripcq") || !is(1, "surhz") || !is(2, "ae")) {
    line.refuse("the matrix type {} is unknown; RUA and RSA are the usual ones", quote(word));
  }
  if (is(0, "c")) line.refuse("complex values are not supported");
  if (is(0, "q")) line.refuse("type {} keeps its values in another file", quote(word));
  if (is(2, "e")) line.refuse("elemental matrices are not supported; assemble it first");
  if (type == "pza") line.refuse("a pattern has no signs, so it cannot be skew-symmetric");
  shape.symmetry = is(1, "sh")  ? Symmetry::symmetric
                   : is(1, "z") ? Symmetry::skew
                                : Symmetry::general;
  return !is(0, "p");
}

/// The line's outermost brackets. Not all writers keep them in their columns.
std::vector<std::string_view> bracketed(std::string_view text) {
  std::vector<std::string_view> groups;
  int depth = 0;
  for (std::size_t at = 0, start = 0; at < text.size(); ++at) {
    if (text[at] == '(' && depth++ == 0) start = at;
    if (text[at] == ')' && --depth == 0) groups.push_back(text.substr(start, at + 1 - start));
  }
  return groups;
}

void require_room(const Cards& cards, const LineScanner& line, double numbers) {
  const TextStream& stream = cards.stream();
  if (numbers > stream.most_content()) {
    line.refuse(
        "the header promises {:.0f} numbers, more than a file of {} bytes can hold; is it "
        "truncated?",
        numbers, stream.file_bytes());
  }
}

void read_rhs_line(Cards& cards, CardFormat format, BoeingHeader& header) {
  LineScanner line = header_line(cards);
  const std::string type = lower(cards.text().substr(0, 3));
  const bool full = type[0] == 'f';
  if (!full && type[0] != 'm') {
    line.refuse("the right-hand side's type {} starts with neither F nor M", quote(line.word()));
  }
  line.word();
  if (type.size() == 3 && type[1] == ' ' && type[2] > '9') line.word();  // As in "F X".
  BoeingArrays& rhs = header.rhs;
  rhs = {{header.matrix.shape.rows, line.count("number of right-hand sides")}};
  rhs.line = line.lines() + 1;
  rhs.shape.dense = full;
  if (full) {
    require_room(cards, line, 1.0 * rhs.shape.rows * rhs.shape.columns);
    rhs.shape.entries = rhs.shape.rows * rhs.shape.columns;
  } else {
    rhs.shape.entries = line.count("number of right-hand side entries");
    require_room(cards, line, rhs.shape.columns + 2.0 * rhs.shape.entries);
    rhs.pointers = {CardArray::Item::pointer, header.matrix.pointers.format, rhs.shape.columns + 1};
    rhs.indices = {CardArray::Item::index, header.matrix.indices.format, rhs.shape.entries};
  }
  const bool guess_or_solution = type.find_first_of("gx") != std::string::npos;
  rhs.values = {CardArray::Item::rhs_value, format, rhs.shape.entries, guess_or_solution};
}

// No other format has a line that starts with a bracket. The title may be blank or look like a
// comment, so 2 or 3 filled lines come first; 0 means that this is no such file.
int lines_before_formats(std::string_view start) {
  if (lower(start.substr(0, 20)).find("%matrixmarket") != std::string::npos) return 0;
  const std::string text = std::string(start) + '\n';
  bool after_type = false;
  int filled = 0;
  for (LineScanner line(text, {}, 0); !line.done() && filled <= 3; line.next_line()) {
    if (!line.has_word()) continue;
    const char first = line.word().front();
    if (first == '(' && (filled == 3 || (filled == 2 && after_type))) return filled;
    after_type = first >= 'A';
    ++filled;
  }
  return 0;
}

}  // namespace

bool looks_like_boeing(std::string_view start) { return lines_before_formats(start) != 0; }

// Like Fortran's readers, this one finds the arrays by their formats, not by line 2's line counts.
BoeingHeader read_boeing_header(const std::filesystem::path& path) {
  Cards cards(path);
  if (lines_before_formats(TextStream(path).peek(kTellingBytes)) == 3) header_line(cards);
  LineScanner line = header_line(cards);
  for (int field = 0; field < 3; ++field) line.count("number of lines");
  if (line.has_word()) line.count("number of lines");
  const bool has_rhs = line.has_word() && line.count("number of lines") > 0;

  BoeingHeader header;
  BoeingArrays& matrix = header.matrix;
  Shape& shape = matrix.shape;
  line = header_line(cards);
  matrix.line = line.lines() + 1;
  const bool has_values = read_type(line, shape);
  shape.rows = line.count("number of rows");
  shape.columns = line.count("number of columns");
  shape.entries = line.count("number of entries");
  if (shape.symmetry != Symmetry::general && shape.rows != shape.columns) {
    line.refuse("a matrix with symmetry must be square, and this is {} x {}", shape.rows,
                shape.columns);
  }
  require_room(cards, line, shape.columns + (has_values ? 2.0 : 1.0) * shape.entries);

  line = header_line(cards);
  const std::vector<std::string_view> formats = bracketed(cards.text());
  const std::size_t needed = 2 + (has_values ? 1 : 0) + (has_rhs ? 1 : 0);
  if (formats.size() < needed) {
    line.refuse("there are {} Fortran formats, and the header calls for {}", formats.size(),
                needed);
  }
  matrix.pointers = {CardArray::Item::pointer, parse_card_format(formats[0], line),
                     shape.columns + 1};
  matrix.indices = {CardArray::Item::index, parse_card_format(formats[1], line), shape.entries};
  if (has_values)
    matrix.values = {CardArray::Item::value, parse_card_format(formats[2], line), shape.entries};

  header.filled_lines = cards.filled_lines();
  header.bytes = cards.position();
  if (has_rhs) read_rhs_line(cards, parse_card_format(formats.back(), line), header);
  // Some writers put a fifth line even with no right-hand side.
  if (has_rhs || (cards.next_filled_line() && cards.text().find_first_of("FfMm") == 0)) {
    ++header.filled_lines;
  }
  return header;
}

}  // namespace rondo::io
