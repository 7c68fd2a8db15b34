#include "io/cut_value.hpp"

#include <algorithm>
#include <climits>
#include <utility>

#include "io/line_scanner.hpp"

namespace rondo::io {
namespace {

/// How a number is written, its sign and size aside.
struct Form {
  /// Of the point, the decimals and the exponent.
  int length = 0;
  /// With a zero that only a fixed format would write, as in 2.50.
  bool padded = false;
  /// With all digits of a double and no exponent, as from a writer that gives 2 only one.
  bool ragged = false;
};

/// Fortran's numbers may touch. A sign after a digit starts the next, except in 1.5-104.
std::string_view take_number(std::string_view& word) {
  std::size_t at = 1;
  for (; at < word.size(); ++at) {
    if ((word[at] != '-' && word[at] != '+') || !is_digit(word[at - 1])) continue;
    if (std::min(word.find_first_of("+-.", at + 1), word.size()) != at + 4) break;
  }
  return std::exchange(word, word.substr(at)).substr(0, at);
}

Form form_of(std::string_view word) {
  // The shortest text that gives a double back has 15 to 17 digits, and all count as equally long.
  constexpr int kAllDigits = 14;
  const std::string_view mantissa = word.substr(0, word.find_first_of("eEdDqQ+-", 1));
  const int fraction =
      static_cast<int>(mantissa.size() - std::min(mantissa.find('.'), mantissa.size()));
  const bool is_full = fraction > 0 && std::ranges::count_if(mantissa, is_digit) >= kAllDigits;
  return {(is_full ? kAllDigits : fraction) + static_cast<int>(word.size() - mantissa.size()),
          fraction > 2 && mantissa.back() == '0', is_full && mantissa == word};
}

}  // namespace

void refuse_cut_value(std::string_view lines, std::string_view name, std::int64_t line,
                      const IsCount& is_count) {
  constexpr int kLongestTyped = 5;  // As in 0.0625 or 1.5e-3.
  constexpr int kMany = 30;  // Of so many ragged values, the last is rarely the shortest by chance.
  if (lines.empty() || is_line_break(lines.back())) return;
  const std::string text = std::string(lines) + '\n';
  std::string_view last;
  Form others{INT_MAX};
  int count = 0;
  for (LineScanner scan(text, name, 0); !scan.done(); scan.next_line()) {
    for (std::string_view rest; !rest.empty() || !(rest = scan.word()).empty();) {
      const std::string_view word = take_number(rest);
      const Form form = form_of(word);
      if (word.data() + word.size() == &text.back()) {
        last = word;
      } else if ((form.length > 0 || !scan.has_word()) && !(is_count && is_count(word))) {
        others = {std::min(others.length, form.length), others.padded || form.padded,
                  others.ragged || form.ragged};
        ++count;
      }
    }
  }
  if (last.empty() || count == 0 || form_of(last).length >= others.length) return;
  if (!others.padded && (others.length <= kLongestTyped || (others.ragged && count < kMany)))
    return;
  reject(
      "{}, line {}: the file seems cut off, as it has no last line end and its last value, {}, is "
      "shorter than all others; is it truncated? If not, end the line",
      name, line, quote(last));
}

}  // namespace rondo::io
