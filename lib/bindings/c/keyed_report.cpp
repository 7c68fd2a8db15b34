#include "bindings/c/keyed_report.hpp"

#include "runtime/fail.hpp"
#include "solver/option_text.hpp"

namespace rondo::detail {

KeyedReport::KeyedReport(const Report& report, const TeamInfo& team) {
  std::string warnings;
  for (const auto* const list : {&team.warnings, &report.warnings}) {
    for (const std::string& warning : *list) warnings += (warnings.empty() ? "" : "\n") + warning;
  }
  const AmgHierarchy amg = report.amg.value_or(AmgHierarchy{});
  const auto count = [](auto whole) { return static_cast<double>(whole); };
  values_ = {{"status", to_string(report.status)},
             {"iterations", count(report.iterations)},
             {"relative_residual", report.relative_residual},
             {"scaled_residual", report.scaled_residual},
             {"method", to_string(report.method)},
             {"preconditioner", to_string(report.preconditioner)},
             {"reused", to_string(report.reused)},
             {"warnings", warnings},
             {"rows", count(report.rows)},
             {"nonzeros", count(report.nonzeros)},
             {"nullspace_share", report.null_space_share},
             {"seconds.upload", report.seconds.upload},
             {"seconds.setup", report.seconds.setup},
             {"seconds.solve", report.seconds.solve},
             {"peak_bytes", count(report.peak_bytes)},
             {"amg.levels", count(amg.levels.size())},
             {"amg.operator_complexity", amg.operator_complexity},
             {"backend", to_string(team.backend)},
             {"transport", to_string(team.transport)},
             {"loop", to_string(report.loop)},
             {"nodes", count(team.nodes)},
             {"ranks", count(team.ranks)},
             {"workers", count(team.workers)},
             {"gpus", count(team.gpus)},
             {"gpu_name", team.gpu_name}};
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
