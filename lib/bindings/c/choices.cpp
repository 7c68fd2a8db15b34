#include "bindings/c/choices.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "solver/option_keys.hpp"

namespace rondo::detail {
namespace {

using ChoiceKey = OptionKey<Choices>;

std::vector<ChoiceKey> choice_keys() {
  std::vector<ChoiceKey> keys{
      {.name = "nullspace", .set = [](Choices& choices, const std::string& text) {
         choices.solver.null_space.constant = parse_word(text, {"none", "constant"}) == 1;
       }}};
  for (const auto& some : {tolerance_keys<Choices>(), solver_keys<Choices>(), amg_keys<Choices>(),
                           team_keys<Choices>()}) {
    keys.insert(keys.end(), some.begin(), some.end());
  }
  return keys;
}

}  // namespace

void Choices::set(const std::string& key, const std::string& value, bool has_matrix) {
  static const std::vector<ChoiceKey> keys = choice_keys();
  const auto found = std::ranges::find(keys, key, &ChoiceKey::name);
  if (found == keys.end()) {
    std::vector<std::string> names(keys.size());
    std::ranges::transform(keys, names.begin(), &ChoiceKey::name);
    reject("the API has no option '{}'{}", key, suggest(key, names));
  }
  if (has_matrix && std::ranges::count(tolerance_keys<Choices>(), key, &ChoiceKey::name) == 0) {
    reject("{}: set it before the first matrix, or make a new solver", key);
  }
  try {
    found->set(*this, value);
  } catch (const Error& error) {
    reject("{}: {}", key, error.what());
  }
}

}  // namespace rondo::detail
