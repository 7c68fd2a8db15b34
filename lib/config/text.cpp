#include "config/text.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "runtime/fail.hpp"
#include "runtime/text.hpp"

namespace rondo::detail {
namespace {

std::optional<double> finite_number(const std::string& text) {
  const std::optional<double> value = to_number(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t k = 1; k < row.size(); ++k) {
      const std::size_t replaced = std::exchange(diagonal, row[k]) + (letter == b[k - 1] ? 0 : 1);
      row[k] = std::min({replaced, row[k] + 1, row[k - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

double parse_number(const std::string& text, double most) {
  const double value = finite_number(text).value_or(-1);
  if (value < 0) reject("'{}' is not a number of 0 or more, such as 1e-8", text);
  if (value > most) reject("'{}' is more than {}", text, most);
  return value;
}

bool parse_flag(const std::string& text) {
  if (text != "true" && text != "false") reject("'{}' is neither true nor false", text);
  return text == "true";
}

std::int64_t parse_whole(const std::string& text, std::int64_t least, std::int64_t most) {
  const std::optional<double> value = finite_number(text);
  if (!value || *value != std::floor(*value) || *value < static_cast<double>(least) ||
      *value > static_cast<double>(most)) {
    reject("'{}' is not a whole number from {} to {}", text, least, most);
  }
  return static_cast<std::int64_t>(*value);
}

int parse_count(const std::string& text) {
  return static_cast<int>(parse_whole(text, 1, std::numeric_limits<int>::max() / 2));
}

std::size_t parse_word(const std::string& text, const std::vector<std::string>& words) {
  const auto word = std::ranges::find(words, text);
  if (word == words.end()) reject("'{}' is none of {}", text, listed(words));
  return word - words.begin();
}

std::string listed(const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words) list += (list.empty() ? "" : ", ") + word;
  return list;
}

std::string suggest(const std::string& unknown, const std::vector<std::string>& names,
                    const std::string& prefix) {
  const auto distance = [&](const std::string& name) {
    return unknown.starts_with(name) ? 1 : edit_distance(unknown, name);
  };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  if (2 * distance(nearest) > std::max(unknown.size(), nearest.size())) return {};
  return fmt::format("; did you mean {}{}?", prefix, nearest);
}

}  // namespace rondo::detail
