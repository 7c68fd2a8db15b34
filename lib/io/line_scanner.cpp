#include "io/line_scanner.hpp"

#include <algorithm>

namespace rondo::io {

std::string quote(std::string_view word) {
  constexpr std::size_t kShown = 40;
  std::string text = "\"";
  for (const char c : word.substr(0, kShown)) {
    if (c >= ' ' && c <= '~') {
      text += c;
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return text + (word.size() > kShown ? "...\"" : "\"");
}

std::string lower(std::string_view word) {
  std::string text(word);
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return text;
}

bool marks_failed_number(const char* text) {
  const char* end = ++text;
  while ((*end >= 'A' && *end <= 'Z') || *end == '/') ++end;
  const std::string_view word(text, end);
  const auto is = [&](std::initializer_list<std::string_view> known) {
    return std::ranges::count(known, word) > 0;
  };
  return is({"N/A", "DIV/", "INF", "IND", "QNAN", "SNAN"}) ||
         (!word.empty() && (*end == '!' || *end == '?'));
}

LineCount count_lines(std::string_view text, std::int64_t most_filled) {
  LineCount count;
  for (; count.bytes < std::ssize(text) && count.filled < most_filled; ++count.lines) {
    if (LineScanner(text.substr(count.bytes), {}, 0).has_word()) ++count.filled;
    count.bytes = static_cast<std::int64_t>(std::min(end_of_line(text, count.bytes), text.size()));
  }
  return count;
}

std::int64_t LineScanner::count(const char* what) {
  const std::int64_t value = integer(what);
  if (value < 0) refuse("the {} is negative: {}", what, value);
  return value;
}

std::string_view LineScanner::word() {
  has_word();
  const char* start = at_;
  while (!ends_word(at_)) ++at_;
  return {start, at_};
}

double LineScanner::parse(std::string_view word, const char* what) const {
  if (word.empty()) refuse("the {} is missing", what);
  if (word.find('#') != std::string_view::npos) {
    refuse("the {} {} is the mark of a failed calculation, and not a number", what, quote(word));
  }
  if (word.find_first_of(",;") != std::string_view::npos) {
    refuse(
        "the {} {} holds a comma or semicolon; write decimals with a point, and separate "
        "numbers by blanks",
        what, quote(word));
  }
  const std::optional<double> value = to_number(word);
  if (!value) refuse("the {} {} is not a number", what, quote(word));
  if (!std::isfinite(*value)) refuse("the {} {} is not a finite number", what, quote(word));
  return *value;
}

double LineScanner::unusual_number() { return parse(word(), "value"); }

// MATLAB's `save -ascii` and NumPy's `savetxt` write indices as 1.2000000e+01.
std::int64_t LineScanner::unusual_integer(const char* what) {
  const std::string_view text = word();
  const double value = parse(text, what);
  if (value != std::trunc(value)) refuse("the {} {} is not a whole number", what, quote(text));
  if (std::abs(value) >= 0x1p53) refuse("the {} {} is too large", what, quote(text));
  const std::string_view mantissa = text.substr(0, text.find_first_of("eEdDqQ"));
  if (std::abs(value) >=
      std::pow(10.0, std::count_if(mantissa.begin(), mantissa.end(), is_digit))) {
    refuse("the {} {} may have been rounded; write all of its digits", what, quote(text));
  }
  return static_cast<std::int64_t>(value);
}

void LineScanner::refuse_because(std::string_view cause) const {
  if (std::find_if(at_, end_, is_line_break) - line_start_ > kLongestLine) refuse_long_line();
  reject("{}, line {}: {}", file_, lines_ + 1, cause);
}

void LineScanner::refuse_long_line() const {
  reject("{}, line {}: the line is longer than {} bytes", file_, lines_ + 1, kLongestLine);
}

}  // namespace rondo::io
