#include "settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/fail.hpp"
#include "solver/option_keys.hpp"

namespace rondo::app {
namespace {

using detail::parse_count;
using Text = const std::string&;

Path path(Text text, const Path& base) {
  if (text.empty()) reject("the file's name is empty");
  return base / text;
}

WordOrFile word_or_file(Text text, const Path& base, std::initializer_list<const char*> words) {
  if (std::ranges::count(words, text) > 0) return {text, {}};
  return {{}, path(text, base)};
}

/// Options that the C API has too.
std::vector<Option> shared(Text group, Option::Scope scope,
                           const std::vector<detail::OptionKey<Settings>>& keys) {
  std::vector<Option> options;
  options.reserve(keys.size());
  for (const auto& key : keys) {
    options.push_back({key.name, key.value_name, group, key.help, scope,
                       [set = key.set](Settings& s, Text text, const Path&) { set(s, text); }});
  }
  return options;
}

std::vector<Option> system_options() {
  const std::string group = "The system";
  const auto round = Option::Scope::round;
  return {
      {"matrix", "FILE", group,
       "Matrix Market, PETSc, Harwell-Boeing, AmgX or hypre IJ; plain or gzipped", round,
       [](Settings& s, Text text, const Path& base) {
         s.matrix = path(text, base);
         s.problem.reset();
       }},
      {"problem", "NAME:N", group,
       fmt::format("A problem on a grid of N^3 cells: {}",
                   fmt::join(gallery::problem_names(), ", ")),
       round,
       [](Settings& s, Text text, const Path&) {
         s.problem = gallery::parse_problem(text);
         s.matrix.clear();
       }},
      {"rhs", "WHAT", group,
       "ones; sin, for b = Ax with x_i = sin i; or a file, each column a round", round,
       [](Settings& s, Text text, const Path& base) {
         s.rhs = word_or_file(text, base, {"ones", "sin"});
       }},
      {"x0", "FILE", group, "The initial guess; zero by default", round,
       [](Settings& s, Text text, const Path& base) {
         s.x0 = word_or_file(text, base, {"zero"}).file;
       }},
      {"nullspace", "WHAT", group, "none, constant or a file: it is projected out of b and x",
       round,
       [](Settings& s, Text text, const Path& base) {
         s.solver.null_space = word_or_file(text, base, {"none", "constant"});
       }},
      {"near-nullspace", "FILE", group, "Vectors for AMG to represent, such as rigid-body modes",
       round,
       [](Settings& s, Text text, const Path& base) {
         s.solver.near_null_space = word_or_file(text, base, {"auto"}).file;
       }},
      {"rounds", "K", group, "Time steps of the heat problem [1]", round,
       [](Settings& s, Text text, const Path&) { s.time_steps = parse_count(text); }},
  };
}

Option partition_option() {
  return {"partition",
          "NAME",
          "The machine",
          "rows; graph, for a badly ordered matrix; boxes, for a generated grid [rows]",
          Option::Scope::job,
          [](Settings& s, Text text, const Path&) {
            s.partition = static_cast<Partitioning>(
                detail::parse_word(text, {kPartitionings.begin(), kPartitionings.end()}));
          }};
}

std::vector<Option> result_options() {
  const std::string group = "Results and timing";
  return {
      {"output", "FILE", group,
       "x, to the last bit, as a Matrix Market array or, for .petsc, in binary",
       Option::Scope::round,
       [](Settings& s, Text text, const Path& base) { s.output = path(text, base); }},
      {"output-every", "K", group,
       "Also write every K-th round, with its number in the file's name", Option::Scope::job,
       [](Settings& s, Text text, const Path&) { s.output_every = parse_count(text); }},
      {"state", "DIR", group, "Keep finished rounds there; the same command then goes on from them",
       Option::Scope::job,
       [](Settings& s, Text text, const Path& base) { s.state = path(text, base); }},
      {"profile", "", group, "Split the solve's time into compute, halo and reduction",
       Option::Scope::job,
       [](Settings& s, Text text, const Path&) { s.profile = detail::parse_flag(text); }},
      {"json", "FILE", group, "The report; - puts it, and nothing else, on standard output",
       Option::Scope::team,
       [](Settings& s, Text text, const Path& base) {
         s.json = text == "-" ? Path(text) : path(text, base);
       }},
      {"history", "FILE", group, "Each iteration's residual, as CSV", Option::Scope::job,
       [](Settings& s, Text text, const Path& base) { s.history = path(text, base); }},
      {"repeat", "K", group, "Set up and solve K times, and report the fastest [1]",
       Option::Scope::job,
       [](Settings& s, Text text, const Path&) { s.repeat = parse_count(text); }},
      {"fixed-iters", "K", group, "Exactly K iterations, whatever the residual",
       Option::Scope::round,
       [](Settings& s, Text text, const Path&) {
         s.fixed_iterations = detail::parse_whole(text, 0);
       }},
  };
}

}  // namespace

const std::vector<Option>& all_options() {
  static const std::vector<Option> options = [] {
    std::vector<Option> all;
    const auto round = Option::Scope::round;
    for (const auto& some :
         {system_options(), shared("The solver", round, detail::tolerance_keys<Settings>()),
          shared("The solver", round, detail::solver_keys<Settings>()),
          shared("Multigrid, for experts", round, detail::amg_keys<Settings>()), result_options(),
          shared("The machine", Option::Scope::team, detail::team_keys<Settings>()),
          std::vector{partition_option()}}) {
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }();
  return options;
}

std::string suggestion(const std::string& unknown, const std::string& prefix) {
  std::vector<std::string> names(all_options().size());
  std::ranges::transform(all_options(), names.begin(), &Option::name);
  return detail::suggest(unknown, names, prefix);
}

}  // namespace rondo::app
