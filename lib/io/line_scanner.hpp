#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/text_stream.hpp"
#include "runtime/fail.hpp"

namespace rondo::io {

/// `word` in quotes, shortened, and with bytes other than printable ASCII escaped.
std::string quote(std::string_view word);

std::string lower(std::string_view word);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether the `#` at `text` opens no comment, being of a spreadsheet's `#N/A` or of the `1.#INF`
/// that Windows programs print. The text must end with a line break.
bool marks_failed_number(const char* text);

struct LineCount {
  std::int64_t bytes = 0;
  std::int64_t lines = 0;
  /// Those with more than blanks and a comment.
  std::int64_t filled = 0;

  void operator+=(const LineCount& next) {
    *this = {bytes + next.bytes, lines + next.lines, filled + next.filled};
  }
};

/// Counts whole lines, and stops after `most_filled` filled ones.
LineCount count_lines(std::string_view text, std::int64_t most_filled = INT64_MAX);

/// Reads words and numbers, line by line. A comment runs from `%` or `#` to the end of its line.
/// The text must end with a line break, which bounds every scan.
class LineScanner {
 public:
  LineScanner(std::string_view text, std::string_view file, std::int64_t lines_before)
      : at_(text.data()),
        end_(at_ + text.size()),
        line_start_(at_),
        file_(file),
        lines_(lines_before) {}

  [[nodiscard]] bool done() const { return at_ == end_; }
  /// The lines that have been left behind.
  [[nodiscard]] std::int64_t lines() const { return lines_; }
  /// The text from the start of the current line.
  [[nodiscard]] std::string_view rest() const { return {line_start_, end_}; }

  /// Whether the line holds anything more than blanks and a comment.
  [[gnu::always_inline]] bool has_word() {
    at_ = past_blanks();
    return !ends_content(at_);
  }

  /// Passes the marks that open a comment, so that its words can be read.
  void enter_comment() {
    while (*at_ == '%' || is_blank(*at_)) ++at_;
  }

  [[gnu::always_inline]] void next_line() {
    while (!is_line_break(*at_)) ++at_;
    if (at_ - line_start_ > kLongestLine) refuse_long_line();
    if (*at_++ == '\r' && at_ != end_ && *at_ == '\n') ++at_;
    line_start_ = at_;
    ++lines_;
  }

  /// Empty at the end of the line.
  std::string_view word();

  /// A whole number; `what` names it in messages.
  [[gnu::always_inline]] std::int64_t integer(const char* what) {
    const char* const start = past_blanks();
    const char* next = start;
    std::uint64_t value = 0;
    for (unsigned digit = 0; (digit = *next - '0') < 10; ++next) value = 10 * value + digit;
    if (next == start || next - start > kSafeDigits || !ends_word(next))
      return unusual_integer(what);
    at_ = next;
    return static_cast<std::int64_t>(value);
  }

  /// A whole number that is not negative.
  std::int64_t count(const char* what);

  /// A finite number, in C's notation or Fortran's.
  [[gnu::always_inline]] double number() {
    const char* const start = past_blanks();
    // Stencils have values of one digit, whose short lines would otherwise be read the slowest.
    const char* const digit = start + (*start == '-' ? 1 : 0);
    if (is_digit(digit[0]) && ends_word(digit + 1)) {
      at_ = digit + 1;
      return (digit == start ? 1.0 : -1.0) * (*digit - '0');
    }
    double value = 0;
    const char* next = fast_float::from_chars(start, end_, value).ptr;
    if (next == start || !ends_word(next) || !std::isfinite(value)) return unusual_number();
    at_ = next;
    return value;
  }

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) const {
    refuse_because(fmt::format(cause, std::forward<Args>(args)...));
  }

 private:
  static constexpr int kSafeDigits = 18;

  static constexpr std::uint64_t kBlanks = 1ULL << ' ' | 1 << '\t' | 1 << '\f' | 1 << '\v';
  static constexpr std::uint64_t kContentEnds = 1ULL << '%' | 1 << '\n' | 1 << '\r';

  static bool is_among(char c, std::uint64_t set) {
    return static_cast<unsigned char>(c) < 64 && (set >> c & 1) != 0;
  }
  static bool is_blank(char c) { return is_among(c, kBlanks); }
  [[gnu::always_inline]] static bool ends_content(const char* at) {
    return is_among(*at, kContentEnds) || (*at == '#' && !marks_failed_number(at));
  }
  [[gnu::always_inline]] static bool ends_word(const char* at) {
    return is_among(*at, kBlanks | kContentEnds) || ends_content(at);
  }

  [[nodiscard]] const char* past_blanks() const {
    const char* next = at_;
    while (is_blank(*next)) ++next;
    return next;
  }

  std::int64_t unusual_integer(const char* what);
  double unusual_number();
  [[nodiscard]] double parse(std::string_view word, const char* what) const;
  [[noreturn]] void refuse_because(std::string_view cause) const;
  [[noreturn]] void refuse_long_line() const;

  const char* at_;
  const char* end_;
  const char* line_start_;
  std::string_view file_;
  std::int64_t lines_;
};

}  // namespace rondo::io
