#pragma once

// What the JSON report and the records of --state share: see solver/report_keys.hpp.

#include "results.hpp"
#include "solver/report_json.hpp"

namespace rondo::app {

using detail::indented;
using detail::Json;
using detail::json_of;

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

}  // namespace rondo::app
