// A round's record in version 1 of the state. Keys are promised: a new one must have a default.

#include "record.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "runtime/fail.hpp"

namespace rondo::app {
namespace {

// Each type's keys, once for both directions.

void keys_of(auto& key, Attempt& attempt) {
  key("status", attempt.status);
  key("iterations", attempt.iterations);
  key("relative_residual", attempt.relative_residual);
  key("method", attempt.method);
  key("preconditioner", attempt.preconditioner);
}

void keys_of(auto& key, Seconds& seconds) {
  key("upload", seconds.upload);
  key("setup", seconds.setup);
  key("solve", seconds.solve);
}

void keys_of(auto& key, AmgLevel& level) {
  key("rows", level.rows);
  key("nonzeros", level.nonzeros);
  key("workers", level.workers);
  key("precision", level.precision);
}

void keys_of(auto& key, AmgHierarchy& amg) {
  key("operator_complexity", amg.operator_complexity);
  key("hierarchy", amg.levels);
}

void keys_of(auto& key, Layout& layout) {
  key("partition", layout.partition);
  key("halo_size", layout.halo_size);
  key("largest_halo", layout.largest_halo);
  key("most_neighbours", layout.most_neighbours);
  key("imbalance", layout.imbalance);
}

void keys_of(auto& key, Profile& profile) {
  key("compute", profile.compute);
  key("halo", profile.halo);
  key("reduction", profile.reduction);
  key("exchanges", profile.traffic.exchanges);
  key("messages", profile.traffic.messages);
  key("bytes", profile.traffic.bytes);
  key("reductions", profile.traffic.reductions);
}

void keys_of(auto& key, Handover& handover) {
  key("entry", handover.entry);
  key("fingerprint", handover.fingerprint);
}

void keys_of(auto& key, Checkpoint& checkpoint) {
  key("entry", checkpoint.entry);
  key("solve", checkpoint.solve);
  key("solves", checkpoint.solves);
  key("time_step", checkpoint.time_step);
  key("setup_round", checkpoint.set_up_round);
  key("expected_solves", checkpoint.expected_solves);
  key("method", checkpoint.memory.method);
  key("preconditioner", checkpoint.memory.precond);
  key("updated", checkpoint.memory.decay.updated);
  key("fresh_iterations", checkpoint.memory.decay.fresh);
  key("last_iterations", checkpoint.memory.decay.last);
  key("x", checkpoint.x);
  key("handovers", checkpoint.handovers);
}

void keys_of(auto& key, Record& record) {
  Report& report = record.result.report;
  key("status", report.status);
  key("iterations", report.iterations);
  key("relative_residual", report.relative_residual);
  key("scaled_residual", report.scaled_residual);
  key("method", report.method);
  key("preconditioner", report.preconditioner);
  key("loop", report.loop);
  key("reused", report.reused);
  key("rows", report.rows);
  key("nonzeros", report.nonzeros);
  key("rhs", record.result.rhs);
  key("nullspace_share", report.null_space_share);
  key("fixed_iterations", record.result.is_timing);
  key("read_seconds", record.result.read_seconds);
  key("seconds", report.seconds);
  key("peak_bytes", report.peak_bytes);
  key("layout", record.result.layout);
  key("profile", record.result.profile);
  key("attempts", report.attempts);
  key("amg", report.amg);
  key("warnings", report.warnings);
  key("history", report.history);
  key("resume", record.checkpoint);
}

const char* to_string(Partitioning partition) {
  return kPartitionings.at(static_cast<std::size_t>(partition));
}

constexpr Partitioning last_of(Partitioning) { return Partitioning::boxes; }
constexpr Status last_of(Status) { return Status::rounding_limit; }
constexpr Method last_of(Method) { return Method::minres; }
constexpr Precond last_of(Precond) { return Precond::amg; }
constexpr Reused last_of(Reused) { return Reused::everything; }
constexpr LoopMode last_of(LoopMode) { return LoopMode::resident; }
constexpr AmgPrecision last_of(AmgPrecision) { return AmgPrecision::double_; }

template <class T>
constexpr bool kIsScalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
nlohmann::ordered_json to_stored(T& value) {
  nlohmann::ordered_json json;
  if constexpr (kIsScalar<T>) {
    json = value;
  } else if constexpr (std::is_enum_v<T>) {
    json = to_string(value);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) json = to_stored(*value);
  } else if constexpr (std::ranges::range<T>) {
    json = nlohmann::ordered_json::array();
    for (auto& item : value) json.push_back(to_stored(item));
  } else {
    const auto key = [&](const char* name, auto& field) { json[name] = to_stored(field); };
    keys_of(key, value);
  }
  return json;
}

template <class T>
void from_stored(const nlohmann::ordered_json& json, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    value = json.is_null() ? NAN : json.get<T>();
  } else if constexpr (kIsScalar<T>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    for (value = T{}; json != to_string(value);
         value = static_cast<T>(static_cast<int>(value) + 1)) {
      if (value == last_of(value)) throw std::runtime_error(json.dump() + " is unknown");
    }
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) from_stored(json, value.emplace(typename T::value_type{}));
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& item : json) from_stored(item, value.emplace_back());
  } else {
    const auto key = [&](const char* name, auto& field) { from_stored(json.at(name), field); };
    keys_of(key, value);
  }
}

}  // namespace

std::string record_text(Record record) {
  return to_stored(record).dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

Record parse_record(std::string_view text, const Path& file) {
  Record record;
  try {
    auto json = nlohmann::ordered_json::parse(text);
    json.emplace("scaled_residual", nullptr);  // A record of version 1 need not have it.
    from_stored(json, record);
  } catch (const std::exception& error) {
    reject("{} is damaged: {}", file.string(), error.what());
  }
  return record;
}

}  // namespace rondo::app
