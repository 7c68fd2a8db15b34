// A round's record in version 1 of the state. Keys are promised: a new one must have a default.

#include "record.hpp"

#include <cmath>

#include "../json.hpp"
#include "runtime/fail.hpp"

namespace rondo {

void keys_of(auto& key, Staleness& staleness) {
  key("age", staleness.age);
  key("refreshes_due", staleness.refreshes_due);
  key("pace", staleness.pace);
  key("lost", staleness.lost);
  key("least_row", staleness.least_row);
  key("greatest_row", staleness.greatest_row);
}

void keys_of(auto& key, GuessMemory& guess) {
  key("taken", guess.taken);
  key("rest", guess.rest);
  key("misses", guess.misses);
  key("debt", guess.debt);
  key("reach", guess.reach);
  key("new_values", guess.has_new_values);
}

}  // namespace rondo

namespace rondo::app {

void keys_of(auto& key, Profile& profile) {
  time_keys(key, profile);
  keys_of(key, profile.traffic);
}

void keys_of(auto& key, WrittenOutput& handover) {
  key("entry", handover.entry);
  key("fingerprint", handover.fingerprint);
}

void keys_of(auto& key, Checkpoint& checkpoint) {
  key("entry", checkpoint.entry);
  key("solve", checkpoint.solve);
  key("solves", checkpoint.solves);
  key("time_step", checkpoint.time_step);
  key("setup_round", checkpoint.set_up_round);
  key("update_entry", checkpoint.update_entry);
  key("expected_solves", checkpoint.expected_solves);
  key("method", checkpoint.memory.method);
  key("preconditioner", checkpoint.memory.precond);
  key("variant", checkpoint.memory.variant);
  key("chosen_iterations", checkpoint.memory.chosen_iterations);
  key("transposed_parts", checkpoint.memory.has_transposed_parts);
  key("updated", checkpoint.memory.counts.updated);
  key("fresh_iterations", checkpoint.memory.counts.fresh);
  key("last_iterations", checkpoint.memory.counts.last);
  key("refresh_round", checkpoint.refresh_round);
  key("staleness", checkpoint.memory.staleness);
  key("guess", checkpoint.memory.guess);
  key("transposed_guess", checkpoint.memory.transposed_guess);
  key("remembered", checkpoint.remembered);
  key("remembered_transposed", checkpoint.remembered_transposed);
  key("x", checkpoint.x);
  key("handovers", checkpoint.handovers);
}

void keys_of(auto& key, Record& record) {
  keys_of(key, record.result.report);
  key("rhs", record.result.rhs);
  key("fixed_iterations", record.result.is_timing);
  key("read_seconds", record.result.read_seconds);
  key("layout", record.result.layout);
  key("profile", record.result.profile);
  key("resume", record.checkpoint);
}

namespace {

constexpr Partitioning last_of(Partitioning) { return Partitioning::boxes; }
constexpr Status last_of(Status) { return Status::too_slow; }
constexpr Method last_of(Method) { return Method::richardson; }
constexpr Reused last_of(Reused) { return Reused::everything; }
constexpr LoopMode last_of(LoopMode) { return LoopMode::resident; }
constexpr AmgPrecision last_of(AmgPrecision) { return AmgPrecision::double_; }

template <class T>
void from_stored(const Json& json, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    value = json.is_null() ? NAN : json.get<T>();
  } else if constexpr (detail::kIsPlain<T>) {
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, Precond>) {
    value = precond_named(json.get<std::string>()).value();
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

std::string record_text(Record record) { return indented(json_of(std::move(record))); }

Record parse_record(std::string_view text, const Path& file) {
  Record record;
  try {
    Json json = Json::parse(text);
    // A record of version 1 need not have these.
    json.emplace("scaled_residual", nullptr);
    json.emplace("solver", Json::object());
    json.emplace("condition_estimate", nullptr);
    json.emplace("transposed", false);
    json.emplace("initial_residual", nullptr);
    json.emplace("earlier_solutions", 0);
    Json& resume = json.at("resume");
    resume.emplace("update_entry", resume.at("entry").get<int>());
    resume.emplace("refresh_round", resume.at("setup_round").get<int>());
    const Json at_first = detail::json_of(Checkpoint{});
    for (const char* const key :
         {"transposed_parts", "variant", "chosen_iterations", "staleness", "guess",
          "transposed_guess", "remembered", "remembered_transposed"}) {
      resume.emplace(key, Json(at_first.at(key)));
    }
    json.at("layout").emplace("renumbered", json.at("layout").at("partition") != "rows");
    from_stored(json, record);
  } catch (const std::exception& error) {
    reject("{} is damaged: {}", file.string(), error.what());
  }
  return record;
}

}  // namespace rondo::app
