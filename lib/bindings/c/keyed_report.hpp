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
  KeyedReport(const Report& report, const TeamInfo& team);

  [[nodiscard]] double number(const std::string& key) const;
  [[nodiscard]] const std::string& text(const std::string& key) const;

 private:
  using Value = std::variant<double, std::string>;

  template <class T>
  void add(const std::string& key, T value);
  [[nodiscard]] const Value& at(const std::string& key) const;

  std::map<std::string, Value> values_;
};

}  // namespace rondo::detail
