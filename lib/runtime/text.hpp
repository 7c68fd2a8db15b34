#pragma once

// What options and all kinds of text file have in common.

#include <optional>
#include <string>
#include <string_view>

namespace rondo {

/// The whole of `word` as a number, in C's notation or Fortran's. It may be infinite or a NaN.
std::optional<double> to_number(std::string_view word);

/// Passes UTF-8's mark at the start of the file `name`, and refuses UTF-16's.
void skip_byte_order_mark(std::string_view& text, const std::string& name);

}  // namespace rondo
