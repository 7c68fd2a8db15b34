#include "config/options.hpp"

#include <algorithm>

#include "config/text.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {

Key Key::part(std::string name, std::string fallback, std::string help) {
  return {std::move(name), std::move(fallback), "a part", std::move(help), nullptr};
}

Key Key::number(std::string name, std::string fallback, double most, std::string help) {
  return {std::move(name), std::move(fallback), fmt::format("0 to {}", most), std::move(help),
          [most](const std::string& text) { return fmt::format("{}", parse_number(text, most)); }};
}

Key Key::count(std::string name, std::string fallback, int most, std::string help) {
  return {std::move(name), std::move(fallback), fmt::format("1 to {}", most), std::move(help),
          [most](const std::string& text) { return std::to_string(parse_whole(text, 1, most)); }};
}

Key Key::word(std::string name, std::string fallback, std::vector<std::string> words,
              std::string help) {
  std::string values = listed(words);
  return {std::move(name), std::move(fallback), std::move(values), std::move(help),
          [words = std::move(words)](const std::string& text) {
            return words[parse_word(text, words)];
          }};
}

std::optional<std::string> Options::text(const std::string& key) const {
  const auto found = tree_->find(path_of(key));
  return found != tree_->end() ? std::optional(found->second) : std::nullopt;
}

std::optional<double> Options::number(const std::string& key) const {
  const std::optional<std::string> given = text(key);
  return given ? std::optional(parse_number(*given)) : std::nullopt;
}

std::optional<int> Options::count(const std::string& key) const {
  const std::optional<std::string> given = text(key);
  return given ? std::optional(parse_count(*given)) : std::nullopt;
}

std::vector<std::string> Options::keys() const {
  const std::string prefix = path_of("");
  std::vector<std::string> found;
  for (const auto& [path, value] : *tree_) {
    if (!path.starts_with(prefix)) continue;
    const std::string key =
        path.substr(prefix.size(), path.find('.', prefix.size()) - prefix.size());
    if (key != "type" && std::ranges::count(found, key) == 0) found.push_back(key);
  }
  return found;
}

const std::string& Options::or_choose(const std::string& key, const std::string& choice) const {
  return tree_->try_emplace(path_of(key), choice).first->second;
}

std::optional<std::string> Options::take(const std::string& key) const {
  auto node = tree_->extract(key.empty() ? path_ : path_of(key));
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

}  // namespace rondo::detail
