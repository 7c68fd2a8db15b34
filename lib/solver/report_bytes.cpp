#include "solver/report_bytes.hpp"

#include <cstring>

#include "solver/report_keys.hpp"

namespace rondo::detail {
namespace {

/// Calls `move(data, bytes)` for each plain part of `value`, to read it or to write it.
template <class T, class Move>
void walk_parts(T& value, Move& move) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    move(&value, sizeof value);
  } else if constexpr (std::is_same_v<T, OptionTree>) {
    std::vector<std::array<std::string, 2>> pairs;
    pairs.reserve(value.size());
    for (const auto& [path, text] : value) pairs.push_back({path, text});
    walk_parts(pairs, move);
    for (const auto& [path, text] : pairs) value[path] = text;
  } else if constexpr (requires { value.has_value(); }) {
    bool has_value = value.has_value();
    walk_parts(has_value, move);
    if (has_value) walk_parts(value ? *value : value.emplace(), move);
  } else if constexpr (std::ranges::range<T>) {
    if constexpr (requires { value.resize(0); }) {
      std::size_t size = value.size();
      walk_parts(size, move);
      value.resize(size);
    }
    for (auto& item : value) walk_parts(item, move);
  } else {
    const auto key = [&](const char*, auto& field) { walk_parts(field, move); };
    keys_of(key, value);
  }
}

}  // namespace

Bytes bytes_of(Report report) {
  Bytes bytes;
  auto append = [&](const void* data, std::size_t size) {
    bytes.resize(bytes.size() + size);
    std::memcpy(&bytes[bytes.size() - size], data, size);
  };
  walk_parts(report, append);
  return bytes;
}

Report report_from(const Bytes& bytes) {
  Report report;
  auto take = [next = bytes.data()](void* data, std::size_t size) mutable {
    std::memcpy(data, next, size);
    next += size;
  };
  walk_parts(report, take);
  return report;
}

}  // namespace rondo::detail
