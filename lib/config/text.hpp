#pragma once

// Options' values as text. Each parser throws the reason if the text will not do.

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace rondo::detail {

/// Finite, and not negative.
double parse_number(const std::string& text, double most = std::numeric_limits<double>::max());
bool parse_flag(const std::string& text);
std::int64_t parse_whole(const std::string& text, std::int64_t least,
                         std::int64_t most = std::numeric_limits<std::int64_t>::max() / 2);
/// 1 or more.
int parse_count(const std::string& text);
/// Its place among the words.
std::size_t parse_word(const std::string& text, const std::vector<std::string>& words);

/// The words, with commas between them.
std::string listed(const std::vector<std::string>& words);

/// "; did you mean ...?" with the nearest of the names, or nothing if none is near.
std::string suggest(const std::string& unknown, const std::vector<std::string>& names,
                    const std::string& prefix = "");

}  // namespace rondo::detail
