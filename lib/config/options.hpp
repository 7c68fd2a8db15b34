#pragma once

// The option tree. It is a map from paths to text, in which a part at `precond.smoother` has its
// name at `precond.smoother.type` and its keys beside that.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rondo/solver/options.hpp"

namespace rondo::detail {

/// A key of a part.
struct Key {
  std::string name;
  std::string fallback;  ///< With `auto`, the part chooses.
  std::string values;    ///< For the help.
  std::string help;
  /// Throws the reason if the text will not do. Null for a key that holds another part.
  std::function<std::string(const std::string&)> canonical;

  static Key part(std::string name, std::string fallback, std::string help);
  static Key number(std::string name, std::string fallback, double most, std::string help);
  static Key count(std::string name, std::string fallback, int most, std::string help);
  static Key word(std::string name, std::string fallback, std::vector<std::string> words,
                  std::string help);
};

/// One part's place in a tree that has been checked. A key that is left to the part has no value.
class Options {
 public:
  Options(OptionTree& tree, std::string path) : tree_(&tree), path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path_of(const std::string& key) const { return path_ + "." + key; }
  [[nodiscard]] std::optional<std::string> text(const std::string& key) const;
  [[nodiscard]] std::optional<double> number(const std::string& key) const;
  [[nodiscard]] std::optional<int> count(const std::string& key) const;
  [[nodiscard]] Options part(const std::string& key) const { return {*tree_, path_of(key)}; }
  /// The keys that are given, each once.
  [[nodiscard]] std::vector<std::string> keys() const;

  /// The key's value. If it has none, it gets `choice`, which the report then shows.
  const std::string& or_choose(const std::string& key, const std::string& choice) const;
  /// Removes the value at this very path, or that of a key, and returns it.
  std::optional<std::string> take(const std::string& key = "") const;

 private:
  OptionTree* tree_;
  std::string path_;
};

}  // namespace rondo::detail
