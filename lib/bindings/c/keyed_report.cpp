#include "bindings/c/keyed_report.hpp"

#include "config/text.hpp"
#include "runtime/fail.hpp"
#include "solver/report_json.hpp"

namespace rondo::detail {

template <class T>
void KeyedReport::add(const std::string& key, T value) {
  const std::string prefix = key.empty() ? "" : key + ".";
  if constexpr (std::is_arithmetic_v<T>) {
    values_[key] = static_cast<double>(value);
  } else if constexpr (std::is_enum_v<T>) {
    values_[key] = to_string(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    values_[key] = value;
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    auto& lines = std::get<std::string>(values_.emplace(key, "").first->second);
    for (const std::string& line : value) lines += (lines.empty() ? "" : "\n") + line;
  } else if constexpr (std::is_same_v<T, decltype(Report::solver)>) {
    for (const auto& [path, text] : value) {
      const std::optional<double> number = to_number(text);
      values_[prefix + path] = number ? Value(*number) : Value(text);
    }
  } else if constexpr (requires { value.has_value(); }) {
    add(key, value.value_or(typename T::value_type{}));
  } else if constexpr (std::ranges::range<T>) {
    add(key, value.size());
    if constexpr (std::is_class_v<typename T::value_type>) {
      for (std::size_t k = 0; k < value.size(); ++k) add(prefix + std::to_string(k), value[k]);
    }
  } else {
    const auto each = [&](const char* name, auto& field) { add(prefix + name, std::move(field)); };
    keys_of(each, value);
  }
}

KeyedReport::KeyedReport(Report report, TeamInfo team)
    : report_(std::move(report)), team_(std::move(team)) {
  add("", team_);
  add("", report_);  // Its loop replaces the team's, and its warnings follow.
  add("amg.levels", report_.amg ? report_.amg->levels.size() : 0);
}

const std::string& KeyedReport::json() const {
  if (!json_.empty()) return json_;
  Report report = report_;
  report.warnings.insert(report.warnings.begin(), team_.warnings.begin(), team_.warnings.end());
  Json json = json_of(team_);
  json.update(report_json(report));
  return json_ = indented(json);
}

const std::vector<double>& KeyedReport::history() const {
  if (report_.history.empty() && report_.iterations > 0)
    reject("the report has no history: set the option history to true before the solve");
  return report_.history;
}

double KeyedReport::number(const std::string& key) const {
  const auto* const number = std::get_if<double>(&at(key));
  if (number == nullptr) reject("the report's '{}' is a text, not a number", key);
  return *number;
}

const std::string& KeyedReport::text(const std::string& key) const {
  const auto* const text = std::get_if<std::string>(&at(key));
  if (text == nullptr) reject("the report's '{}' is a number, not a text", key);
  return *text;
}

const KeyedReport::Value& KeyedReport::at(const std::string& key) const {
  if (const auto found = values_.find(key); found != values_.end()) return found->second;
  std::vector<std::string> keys;
  keys.reserve(values_.size());
  for (const auto& entry : values_) keys.push_back(entry.first);
  reject("the report has no key '{}'{}", key, suggest(key, keys));
}

}  // namespace rondo::detail
