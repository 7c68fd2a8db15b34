#pragma once

#include <map>
#include <string>
#include <variant>

#include "runtime/text.hpp"
#include "solver/report_keys.hpp"

namespace rondo::detail {

/// A solve's report by the keys of the JSON one, with a dot for each level.
class KeyedReport {
 public:
  KeyedReport(Report report, TeamInfo team);

  [[nodiscard]] const Report& report() const { return report_; }
  [[nodiscard]] double number(const std::string& key) const;
  [[nodiscard]] const std::string& text(const std::string& key) const;
  [[nodiscard]] const std::string& json() const;
  [[nodiscard]] const std::vector<double>& history() const;

 private:
  using Value = std::variant<double, std::string>;

  template <class T>
  void add(const std::string& key, T value);
  [[nodiscard]] const Value& at(const std::string& key) const;

  Report report_;
  TeamInfo team_;
  std::map<std::string, Value> values_;
  mutable std::string json_;  ///< Made when it is first asked for.
};

}  // namespace rondo::detail
