#include "settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/text.hpp"
#include "runtime/fail.hpp"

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

/// Those that the APIs have too.
std::vector<Option> solver_options(bool of_team) {
  std::vector<Option> options;
  for (const OptionKey& key : option_keys()) {
    if ((key.scope == OptionKey::Scope::team) != of_team) continue;
    options.push_back({key.name, key.value_name, of_team ? "The machine" : "The solver", key.help,
                       of_team ? Option::Scope::team : Option::Scope::round,
                       [&key](Settings& s, Text text, const Path&) { key.set(s.solver, text); }});
  }
  return options;
}

Option tree_option() {
  return {"set",
          "KEY=VALUE",
          "The solver",
          "A key of the solver tree, as precond.smoother.type=ilu; may be repeated",
          Option::Scope::round,
          [](Settings& s, Text text, const Path&) {
            const std::size_t equals = text.find('=');
            if (equals == std::string::npos) reject("'{}' is not KEY=VALUE", text);
            const auto team = s.solver.values(OptionKey::Scope::team);
            const std::string key = text.substr(0, equals);
            if (team.contains(key)) reject("{} is no key of the solver; give --{}", key, key);
            s.solver.set(key, text.substr(equals + 1));
          }};
}

std::vector<Option> system_options() {
  const std::string group = "The system";
  const auto round = Option::Scope::round;
  const auto hint = [](Path HintFiles::*file) {
    return [file](Settings& s, Text text, const Path& base) {
      s.hints.*file = word_or_file(text, base, {"none"}).file;
    };
  };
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
      {"together", "K", group, "Solve up to K columns of --rhs at once [1]", round,
       [](Settings& s, Text text, const Path&) { s.together = parse_count(text); }},
      {"x0", "FILE", group, "The initial guess; zero by default", round,
       [](Settings& s, Text text, const Path& base) {
         s.x0 = word_or_file(text, base, {"zero"}).file;
       }},
      {"nullspace", "WHAT", group, "none, constant or a file: it is projected out of b and x",
       round,
       [](Settings& s, Text text, const Path& base) {
         s.null_space = word_or_file(text, base, {"none", "constant"});
       }},
      {"near-nullspace", "FILE", group, "Vectors for AMG to represent, such as rigid-body modes",
       round,
       [](Settings& s, Text text, const Path& base) {
         s.near_null_space = word_or_file(text, base, {"auto"}).file;
       }},
      {"fields", "FILE", group, "Each row's field, counted from 0", round,
       hint(&HintFiles::fields)},
      {"coordinates", "FILE", group, "A point for each node, with a column for each axis", round,
       hint(&HintFiles::coordinates)},
      {"gradient", "FILE", group, "The discrete gradient of edge elements: edges by nodes", round,
       hint(&HintFiles::gradient)},
      {"schur", "FILE", group, "A stand-in for the Schur complement: a matrix, or its diagonal",
       round, hint(&HintFiles::schur)},
      {"rounds", "K", group, "Time steps of the heat problem [1]", round,
       [](Settings& s, Text text, const Path&) { s.time_steps = parse_count(text); }},
  };
}

Option partition_option() {
  return {
      "partition",
      "NAME",
      "The machine",
      "rows; graph, for a badly ordered matrix; boxes, for a generated grid [rows, renumbered by "
      "hints or constraints if that halves the halos]",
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
    for (const auto& some :
         {system_options(), solver_options(false), std::vector{tree_option()}, result_options(),
          solver_options(true), std::vector{partition_option()}}) {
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
