#include "runtime/text.hpp"

#include <fast_float/fast_float.h>

#include "runtime/fail.hpp"

namespace rondo {
namespace {

/// Drops a plus sign, and respells Fortran's exponents: `1.0D+00`, and `1.5-104`, where the letter
/// made room for a third digit.
std::string in_c_notation(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::string text(word);
  const std::size_t letter = text.find_first_of("dDqQ");
  const std::size_t sign = text.find_last_of("+-");
  if (letter != std::string::npos) {
    text[letter] = 'e';
  } else if (sign != std::string::npos && sign + 4 == text.size() && text.find('.') < sign &&
             text.find_first_of("eE") == std::string::npos) {
    text.insert(sign, 1, 'e');
  }
  return text;
}

}  // namespace

std::optional<double> to_number(std::string_view word) {
  const std::string text = in_c_notation(word);
  const char* const end = text.data() + text.size();
  double value = 0;
  if (text.empty() || fast_float::from_chars(text.data(), end, value).ptr != end) return {};
  return value;
}

void skip_byte_order_mark(std::string_view& text, const std::string& name) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    reject("{}, line 1: the text is UTF-16; save it as UTF-8 or ASCII", name);
  }
}

}  // namespace rondo
