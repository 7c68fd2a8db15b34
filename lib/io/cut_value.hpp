#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace rondo::io {

/// Picks the words that count or index something, where they stand as values do.
using IsCount = std::function<bool(std::string_view word)>;

/// For lines that end in values. Refuses them as the file `name`, whose last line is `line`, if
/// they stop within a value that is shorter in form than all before it, and a program wrote those.
void refuse_cut_value(std::string_view lines, std::string_view name, std::int64_t line,
                      const IsCount& is_count = {});

}  // namespace rondo::io
