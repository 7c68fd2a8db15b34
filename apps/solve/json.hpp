#pragma once

// What the JSON report and the records of --state share: see solver/report_keys.hpp.

#include <nlohmann/json.hpp>

#include "results.hpp"
#include "solver/report_keys.hpp"

namespace rondo::app {

using Json = nlohmann::ordered_json;

inline const char* to_string(Partitioning partition) {
  return kPartitionings.at(static_cast<std::size_t>(partition));
}

void keys_of(auto& key, Layout& layout) {
  key("partition", layout.partition);
  key("renumbered", layout.is_renumbered);
  key("halo_size", layout.halo_size);
  key("largest_halo", layout.largest_halo);
  key("most_neighbours", layout.most_neighbours);
  key("imbalance", layout.imbalance);
}

void time_keys(auto& key, Profile& profile) {
  key("compute", profile.compute);
  key("halo", profile.halo);
  key("reduction", profile.reduction);
}

void keys_of(auto& key, Traffic& traffic) {
  key("exchanges", traffic.exchanges);
  key("messages", traffic.messages);
  key("bytes", traffic.bytes);
  key("reductions", traffic.reductions);
}

/// What the JSON library converts by itself.
template <class T>
constexpr bool kIsPlain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string> ||
                          std::is_same_v<T, decltype(Report::solver)>;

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

inline std::string indented(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace rondo::app
