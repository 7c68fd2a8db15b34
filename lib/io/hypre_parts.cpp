#include "io/hypre_parts.hpp"

#include <algorithm>
#include <optional>

#include "io/line_scanner.hpp"

namespace rondo::io {
namespace {

namespace fs = std::filesystem;

fs::path without_gz(fs::path path) {
  return path.extension() == ".gz" ? path.replace_extension() : path;
}

bool has_part_number(const fs::path& path) {
  const std::string number = without_gz(path).extension().string();
  return number.size() >= 6 && number.find_first_not_of("0123456789", 1) == std::string::npos;
}

std::optional<fs::path> find_part(const fs::path& path, int part) {
  std::error_code ignored;
  for (const bool named_gz : {path.extension() == ".gz", path.extension() != ".gz"}) {
    fs::path name = hypre_part_name(path, part, named_gz);
    if (is_regular_file(name, ignored)) return name;
  }
  return {};
}

/// Passes blank lines and comments. False at the end.
bool find_word(LineScanner& line) {
  while (!line.done() && !line.has_word()) line.next_line();
  return !line.done();
}

/// Some of hypre's own vectors have each end on a line of its own.
HypreRange read_range(LineScanner& line, const char* first, const char* last) {
  HypreRange range{line.integer(first)};
  if (LineScanner ahead = line; find_word(ahead)) line = ahead;
  range.last = line.integer(last);
  if (range.count() < 0) line.refuse("the range {} to {} runs backwards", range.first, range.last);
  return range;
}

void extend(HypreRange& whole, HypreRange next, const char* what, const TextStream& stream,
            const HyprePart& part) {
  if (next.count() == 0) return;
  if (whole.count() > 0 && next.first != whole.last + 1) {
    reject(
        "{}, line {}: the {} start at {}, but those of the parts before end at {}; is this part "
        "left from another run?",
        stream.name(), part.header_lines, what, next.first, whole.last);
  }
  whole = {whole.count() > 0 ? whole.first : next.first, next.last};
}

}  // namespace

void refuse_binary_hypre(const fs::path& path) {
  if (path.extension() == ".bin" && has_part_number(path.stem())) {
    reject("{}: hypre's binary format is not supported; write it with HYPRE_IJMatrixPrint",
           path.string());
  }
}

bool is_hypre_stem(const fs::path& path) {
  std::error_code ignored;
  return !exists(path, ignored) && without_gz(path).extension() != ".00000" &&
         (find_part(path, 0) || find_part(path, 1));
}

bool looks_like_hypre(const fs::path& path, std::string_view start) {
  if (!has_part_number(path) || lower(start).find("matrixmarket") != std::string::npos)
    return false;
  const std::string name = path.string();
  skip_byte_order_mark(start, name);
  const std::string text = std::string(start) + '\n';
  LineScanner line(text, name, 0);
  for (int lines = 0; lines < 3 && find_word(line); ++lines) {
    if (line.word().find_first_not_of("-0123456789") != std::string::npos) return false;
    if (line.has_word()) return true;
  }
  return false;
}

fs::path hypre_part_name(const fs::path& path, int part, bool named_gz) {
  fs::path stem = path;
  if (without_gz(path).extension() == ".00000") stem = without_gz(path).replace_extension();
  return stem += fmt::format(".{:05}{}", part, named_gz ? ".gz" : "");
}

HyprePart read_hypre_header(TextStream& stream) {
  constexpr std::size_t kPieceBytes = 1 << 12;
  std::int64_t lines = 0;
  for (std::string piece; !(piece = stream.next(kPieceBytes)).empty();) {
    std::string_view text = piece;
    if (lines == 0) skip_byte_order_mark(text, stream.name());
    LineScanner line(text, stream.name(), lines);
    find_word(line);
    lines = line.lines();
    require_little_padding(stream.position(), 0, stream.name(), lines);
    if (line.done()) continue;

    HyprePart part{.rows = read_range(line, "first row", "last row")};
    part.vector = !line.has_word();
    if (!part.vector) part.columns = read_range(line, "first column", "last column");
    if (line.has_word()) line.refuse("the ranges have an extra column, {}", quote(line.word()));
    line.next_line();
    part.header_lines = line.lines();
    part.file_bytes = stream.file_bytes();
    stream.unread(line.rest());
    return part;
  }
  stream.check_intact();
  reject("{}: the part ends before its ranges; is it truncated?", stream.name());
}

std::vector<HyprePart> find_hypre_parts(const fs::path& path) {
  if (!find_part(path, 0) && !find_part(path, 1)) {
    reject("{}: this is a later part of a hypre IJ file; name the first, which ends in .00000",
           path.string());
  }
  std::vector<HyprePart> parts;
  HyprePart whole;
  int number = 0;
  for (; const auto name = find_part(path, number); ++number) {
    TextStream stream(*name);
    HyprePart& part = parts.emplace_back(read_hypre_header(stream));
    part.named_gz = name->extension() == ".gz";
    if (part.vector != parts.front().vector) {
      reject("{}, line {}: some parts hold a matrix, and others a vector", stream.name(),
             part.header_lines);
    }
    extend(whole.rows, part.rows, "rows", stream, part);
    extend(whole.columns, part.columns, "columns", stream, part);
  }
  if (find_part(path, number + 1)) {
    reject("{}: the part {} is missing", path.string(),
           hypre_part_name(path, number, number > 0 && parts.back().named_gz).string());
  }
  return parts;
}

HypreRange whole_range(const std::vector<HyprePart>& parts, HypreRange HyprePart::*range) {
  HypreRange whole;
  for (const HyprePart& part : parts) {
    const HypreRange next = part.*range;
    if (next.count() > 0) whole = {whole.count() > 0 ? whole.first : next.first, next.last};
  }
  return whole;
}

}  // namespace rondo::io
