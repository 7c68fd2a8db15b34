#include "io/card_format.hpp"

#include <algorithm>
#include <charconv>
#include <span>

namespace rondo::io {
namespace {

/// An edit descriptor: a number's field, `nX`, `Tn` or `kP`.
struct Edit {
  enum class Kind { field, skip, tab, scale };

  Kind kind = Kind::field;
  int size = 0;
  int decimals = 0;
};

/// Writes out the repeats and groups of a format in lower case with no blanks.
class FormatParser {
 public:
  explicit FormatParser(std::string_view text) : rest_(text) {
    if (!take("(") || !read_group(true) || !rest_.empty()) edits.clear();
  }

  /// Empty if the text is no format.
  std::vector<Edit> edits;
  /// Where later lines start: at the last outermost group, as the standard says.
  std::size_t reversion = 0;

 private:
  bool take(std::string_view any_of) {
    if (rest_.empty() || any_of.find(rest_.front()) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int number(int otherwise) {
    const char* const end = rest_.data() + rest_.size();
    rest_ = {std::from_chars(rest_.data(), end, otherwise).ptr, end};
    return otherwise;
  }

  bool read_group(bool outermost) {
    for (; !take(")"); take(",")) {
      const std::size_t first = edits.size();
      const int count = number(1);
      if (take("p")) {
        edits.push_back({Edit::Kind::scale, count});
        continue;
      }
      const bool is_group = take("(");
      if (!(is_group ? read_group(false) : read_edit())) return false;
      if (is_group && outermost) reversion = first;
      const std::vector<Edit> once(edits.begin() + static_cast<std::ptrdiff_t>(first), edits.end());
      if (once.empty() || count < 1 || count * once.size() + first > kLongestLine) return false;
      for (int k = 1; k < count; ++k) edits.insert(edits.end(), once.begin(), once.end());
    }
    return true;
  }

  bool read_edit() {
    Edit& edit = edits.emplace_back();
    if (take("x")) {
      edit = {Edit::Kind::skip, 1};
    } else if (take("t")) {
      edit = {take("r") ? Edit::Kind::skip : Edit::Kind::tab, number(0)};
    } else if (take("i")) {
      edit.size = number(0);
      if (take(".")) number(0);
    } else if (take("edfg")) {
      take("sn");
      edit.size = number(0);
      if (take(".")) edit.decimals = number(0);
      if (take("e")) number(0);
    }
    return edit.size > 0;
  }

  std::string_view rest_;
};

/// Empty if the line would be too long, or a tab goes back. A scale lasts from line to line.
std::vector<CardField> lay_out(std::span<const Edit> edits, bool& scaled) {
  std::vector<CardField> fields;
  std::int64_t column = 0;
  std::int64_t last_end = 0;
  for (const auto& [kind, size, decimals] : edits) {
    if (kind == Edit::Kind::scale) {
      scaled = size != 0;
      continue;
    }
    column = kind == Edit::Kind::tab ? size - 1 : column + size;
    if (column < last_end || column > kLongestLine) return {};
    if (kind != Edit::Kind::field) continue;
    fields.push_back({static_cast<int>(column - size - last_end), size, decimals, scaled});
    last_end = column;
  }
  return fields;
}

}  // namespace

std::array<std::vector<CardField>, 2> CardFormat::layout() const {
  const FormatParser parsed(text.data());
  const std::span edits = parsed.edits;
  if (edits.empty()) return {};
  bool scaled = false;
  return {lay_out(edits, scaled), lay_out(edits.subspan(parsed.reversion), scaled)};
}

CardFormat parse_card_format(std::string_view text, const LineScanner& line) {
  std::string bare = lower(text);
  std::erase(bare, ' ');
  CardFormat format{.text = {}};
  bare.copy(format.text.data(), format.text.size() - 1);
  const auto [first, later] = format.layout();
  if (first.empty() || later.size() != first.size()) {
    line.refuse(
        "the Fortran format {} is not one of fields, skips and groups that puts equally many "
        "numbers on each line, such as (16I5) or (1X,3(1P,E24.16))",
        quote(text));
  }
  format.fields = static_cast<int>(first.size());
  return format;
}

}  // namespace rondo::io
