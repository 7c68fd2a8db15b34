#pragma once

// Anything that has `keys_of`, as JSON: see report_keys.hpp.

#include <nlohmann/json.hpp>

#include "solver/report_keys.hpp"

namespace rondo::detail {

using Json = nlohmann::ordered_json;

/// What the JSON library converts by itself.
template <class T>
constexpr bool kIsPlain =
    std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, OptionTree>;

template <class T>
Json json_of(T value) {
  Json json;
  if constexpr (kIsPlain<T>) {
    json = value;
  } else if constexpr (std::is_enum_v<T>) {
    json = to_string(value);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) json = json_of(*value);
  } else if constexpr (std::ranges::range<T>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(json_of(item));
  } else {
    const auto key = [&](const char* name, const auto& field) { json[name] = json_of(field); };
    keys_of(key, value);
  }
  return json;
}

/// A solve that was stopped early has chosen no method.
Json verdict_json(const Report& report);
/// As users read it: with the solver's tree nested, and AMG's levels counted.
Json report_json(const Report& report);

std::string indented(const Json& json);

}  // namespace rondo::detail
