#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "gallery/gallery.hpp"
#include "runtime/fail.hpp"

namespace rondo::gallery {

const std::vector<std::string>& problem_names() {
  static const std::vector<std::string> names{"poisson7",    "poisson27", "diffusion7",
                                              "convection7", "pressure7", "anisotropic7",
                                              "elasticity",  "heat"};
  return names;
}

ProblemName parse_problem(std::string_view text) {
  constexpr GlobalIndex kLargest = 100000;  // Its nonzeros can still be counted.
  const std::size_t colon = std::min(text.find(':'), text.size());
  ProblemName problem{std::string(text.substr(0, colon))};
  if (std::ranges::count(problem_names(), problem.name) == 0) {
    reject("there is no problem '{}'; the problems are {}", problem.name,
           fmt::join(problem_names(), ", "));
  }
  const std::string_view size = text.substr(std::min(colon + 1, text.size()));
  const auto [end, error] = std::from_chars(size.begin(), size.end(), problem.size);
  if (error != std::errc() || end != size.end() || problem.size < 1 || problem.size > kLargest) {
    reject("the problem '{}' needs a grid size from 1 to {}, as in {}:64", text, kLargest,
           problem.name);
  }
  return problem;
}

}  // namespace rondo::gallery
