#include "solver/report_json.hpp"

#include <algorithm>

namespace rondo {
namespace detail {
namespace {

/// An object for each level of the dotted paths, with numbers and flags typed.
Json nested(const OptionTree& tree) {
  Json json = Json::object();
  for (const auto& [path, text] : tree) {
    std::string pointer = "/" + path;
    std::ranges::replace(pointer, '.', '/');
    const Json typed = Json::parse(text, nullptr, false);
    json[Json::json_pointer(pointer)] =
        typed.is_number() || typed.is_boolean() ? typed : Json(text);
  }
  return json;
}

}  // namespace

Json verdict_json(const Report& report) {
  Json json;
  const auto key = [&](const char* name, const auto& field) { json[name] = json_of(field); };
  verdict_keys(key, report);
  if (report.attempts.empty()) json["method"] = json["preconditioner"] = nullptr;
  return json;
}

Json report_json(const Report& report) {
  Json json = json_of(report);
  json.update(verdict_json(report));
  json["solver"] = nested(report.solver);
  if (report.amg) json["amg"]["levels"] = report.amg->levels.size();
  return json;
}

std::string indented(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace detail

std::string to_json(const Report& report) { return detail::indented(detail::report_json(report)); }

}  // namespace rondo
