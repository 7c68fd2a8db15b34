#include "config.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "io/line_scanner.hpp"
#include "runtime/fail.hpp"

namespace rondo::app {
namespace {

std::string text_of(const toml::node& node, const std::string& where) {
  if (const auto* const text = node.as_string()) return text->get();
  if (const auto* const integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* const number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* const flag = node.as_boolean()) return flag->get() ? "true" : "false";
  reject("{}: takes one string, number or boolean", where);
}

/// A part's table, as `--set` options. Its type comes first, as a new one drops the old keys.
void add_part(const toml::table& table, const std::string& part, const Path& file,
              Assignments& to) {
  const Option& set = *std::ranges::find(all_options(), "set", &Option::name);
  const std::size_t first = to.size();
  for (const auto& [key, node] : table) {
    const std::string path = part + "." + io::lower(key.str());
    const std::string line = fmt::format("{}, line {}", file.string(), key.source().begin.line);
    if (node.is_table()) {
      add_part(*node.as_table(), path, file, to);
      continue;
    }
    const Assignment one{
        &set,
        fmt::format("{}={}", path, text_of(node, fmt::format("{}, {}", line, path))),
        {},
        line};
    to.insert(path == part + ".type" ? to.begin() + static_cast<std::ptrdiff_t>(first) : to.end(),
              one);
  }
}

Assignments assignments_of(const toml::table& table, const Path& path, bool in_round) {
  Assignments assignments;
  std::set<std::string> seen;
  for (const auto& [key, node] : table) {
    const std::string name = io::lower(key.str());
    const std::string line = fmt::format("{}, line {}", path.string(), key.source().begin.line);
    if (!seen.insert(name).second) reject("{}: '{}' is given in two spellings", line, name);
    if (name == "round" && !in_round) continue;
    const auto option = std::ranges::find(all_options(), name, &Option::name);
    if (option == all_options().end())
      reject("{}: there is no key '{}'{}", line, name, suggestion(name, ""));
    if (in_round && option->scope != Option::Scope::round) {
      reject("{}: '{}' is for the whole job, so it belongs above the first [[round]]", line, name);
    }
    if (node.is_table() && (name == "method" || name == "precond")) {
      add_part(*node.as_table(), name, path, assignments);
      continue;
    }
    const std::string where = fmt::format("{}, {}", line, name);
    assignments.push_back({&*option, text_of(node, where), path.parent_path(), where});
  }
  return assignments;
}

void apply(const Assignments& assignments, Settings& settings) {
  const auto names_matrix = [](const Assignment& one) {
    return one.option->name == "matrix" || one.option->name == "problem";
  };
  if (std::ranges::count_if(assignments, names_matrix) > 1) {
    reject("{}: give a matrix or a problem, not both",
           std::ranges::find_if(assignments, names_matrix)->where);
  }
  for (const Assignment& one : assignments) one.apply_to(settings);
}

void check(const Settings& round) {
  const bool is_heat = round.problem && round.problem->name == "heat";
  if (round.matrix.empty() && !round.problem) {
    reject("nothing to solve: give a matrix file, --problem NAME:N or --config FILE (see --help)");
  }
  round.solver.check_tree();
  if (!round.hints.gradient.empty() && round.hints.coordinates.empty())
    reject("--gradient needs --coordinates too: a point for each of its columns");
  if (round.time_steps && !is_heat)
    reject("--rounds counts the time steps of --problem heat:N only");
  if (is_heat && !round.rhs.empty())
    reject("--rhs does not go with the heat problem, which has its own");
  if (round.partition == Partitioning::boxes && !round.problem)
    reject("--partition boxes cuts the grid of a --problem; for a file, use --partition graph");
  if (round.partition.value_or(Partitioning::rows) != Partitioning::rows &&
      round.solver.reproducible)
    reject("--reproducible needs --partition rows: the others renumber for each count of workers");
}

void check_whole(const Job& job) {
  const Settings& whole = job.whole;
  if (!whole.state.empty() && whole.repeat > 1) {
    reject("--repeat starts from scratch each time, so it does not go with --state");
  }
  const auto has_output = [](const Settings& settings) { return !settings.output.empty(); };
  if (whole.output_every > 0 && !has_output(whole) &&
      std::ranges::none_of(job.rounds, has_output)) {
    reject("--output-every needs --output, whose name it numbers");
  }
}

}  // namespace

void Assignment::apply_to(Settings& settings) const {
  try {
    const std::string& kind = option->value_name;
    const bool may_be_path = kind == "FILE" || kind == "DIR" || kind == "WHAT";
    option->set(settings, may_be_path ? value : io::lower(value), base);
  } catch (const Error& error) {
    reject("{}: {}", where, error.what());
  }
}

Config read_config(const Path& path) {
  if (path.empty()) reject("--config: the file's name is empty");
  if (std::error_code unused;
      !std::filesystem::exists(path, unused) || std::filesystem::is_directory(path, unused)) {
    reject("{}: there is no such config file", path.string());
  }
  toml::table table;
  try {
    table = toml::parse_file(path.string());
  } catch (const toml::parse_error& error) {
    reject("{}, line {}: not valid TOML: {}", path.string(), error.source().begin.line,
           error.description());
  }
  Config config{assignments_of(table, path, false), {}};
  for (const auto& [key, rounds] : table) {
    if (io::lower(key.str()) != "round") continue;
    if (!rounds.is_array_of_tables()) {
      reject("{}, line {}: each round starts with [[round]]", path.string(),
             rounds.source().begin.line);
    }
    for (const toml::node& round : *rounds.as_array()) {
      config.rounds.push_back(assignments_of(*round.as_table(), path, true));
    }
  }
  return config;
}

Path report_named_in(const Path& path) {
  if (std::error_code absent; !is_regular_file(path, absent)) return {};
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    try {
      for (const auto& [key, node] : toml::parse(line + '\n')) {
        const std::string name = node.value_or("-");
        if (io::lower(key.str()) == "json" && name != "-") return path.parent_path() / name;
      }
    } catch (const toml::parse_error&) {
      continue;
    }
  }
  return {};
}

Job make_job(const Config& config, const Assignments& command_line) {
  Job job;
  apply(config.top, job.whole);
  apply(command_line, job.whole);
  Settings round = job.whole;
  for (const Assignments& keys :
       config.rounds.empty() ? std::vector<Assignments>(1) : config.rounds) {
    round.output.clear();
    apply(keys, round);
    for (const Assignment& one : command_line) {
      const std::string& name = one.option->name;
      if (name != "output" && (name != "x0" || job.rounds.empty())) one.apply_to(round);
    }
    check(round);
    job.rounds.push_back(round);
    round.x0.clear();  // The next starts from this one's solution.
  }
  check_whole(job);
  return job;
}

}  // namespace rondo::app
