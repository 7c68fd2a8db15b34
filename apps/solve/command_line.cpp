#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <deque>

#include "config.hpp"
#include "runtime/fail.hpp"

namespace rondo::app {
namespace {

constexpr const char* kExamples = R"(Examples:
  rondo solve A.mtx --rhs b.mtx --output x.mtx
  mpirun -np 2 --bind-to none rondo solve --problem poisson7:128 --json -
  rondo solve --config job.toml --rtol 1e-10
  rondo inspect A.mtx
  rondo convert A.mtx --output A.petsc

Exit status: 0 converged, 1 the run failed, 2 bad input or options, 3 not converged,
4 stopped by a signal.)";

/// The options that make a team, for a command other than `solve`.
std::vector<Option> team_options(bool with_report) {
  std::vector<Option> options = all_options();
  std::erase_if(options, [&](const Option& option) {
    return option.scope != Option::Scope::team || (option.name == "json" && !with_report);
  });
  return options;
}

/// `options`, after those of `solve` that are named, each with another help if one is given.
std::vector<Option> with_named(std::vector<Option> options,
                               std::initializer_list<std::pair<const char*, const char*>> named) {
  for (int place = 0; const auto& [name, help] : named) {
    Option option = *std::ranges::find(all_options(), name, &Option::name);
    option.group = "The matrix";
    if (help != nullptr) option.help = help;
    options.insert(options.begin() + place++, option);
  }
  return options;
}

/// The options of one command. Values stay text here: `Option::set` reads them, as for a config.
class Parser {
 public:
  Parser(CLI::App& app, const std::string& name, const std::string& description,
         std::vector<Option> options)
      : command_(app.add_subcommand(name, description)), options_(std::move(options)) {
    command_->allow_extras();
    for (const Option& option : options_) {
      Given& given = given_.emplace_back(Given{&option});
      const std::string names = (option.name == "matrix" ? "MATRIX,--" : "--") + option.name;
      given.parsed =
          option.value_name.empty()
              ? command_->add_flag(names + "{true}", given.value, option.help)
              : command_->add_option(names, given.value, option.help)->type_name(option.value_name);
      given.parsed->group(option.group)
          ->multi_option_policy(option.name == "set" ? CLI::MultiOptionPolicy::TakeAll
                                                     : CLI::MultiOptionPolicy::TakeLast);
    }
  }

  [[nodiscard]] CLI::App& command() const { return *command_; }

  [[nodiscard]] Assignments assignments() const {
    for (const std::string& extra : command_->remaining()) {
      if (extra == "--") continue;
      if (!extra.starts_with('-')) reject("'{}' is one argument too many (see --help)", extra);
      const std::string name = extra.substr(0, extra.find('='));
      const std::string bare = name.substr(std::min(name.find_first_not_of('-'), name.size()));
      if (std::ranges::count(all_options(), bare, &Option::name) >
          std::ranges::count(options_, bare, &Option::name)) {
        reject("{} is no option of {} (see --help)", name, command_->get_name());
      }
      reject("there is no option {}{}", name, suggestion(bare, "--"));
    }
    Assignments assignments;
    for (const Given& given : given_) {
      if (given.parsed->count() == 0) continue;
      const std::string& name = given.option->name;
      for (const std::string& value :
           name == "set" ? given.parsed->results() : std::vector{given.value})
        assignments.push_back({given.option, value, {}, "--" + name});
    }
    return assignments;
  }

  /// For a command that has no config.
  [[nodiscard]] Job job() const {
    Job job;
    for (const Assignment& one : assignments()) one.apply_to(job.whole);
    job.rounds = {job.whole};
    return job;
  }

  [[nodiscard]] bool has(const std::string& name) const { return command_->count("--" + name) > 0; }

 private:
  struct Given {
    const Option* option;
    std::string value;
    CLI::Option* parsed = nullptr;
  };

  CLI::App* command_;
  std::vector<Option> options_;
  std::deque<Given> given_;
};

}  // namespace

Command parse_command_line(int argc, char** argv) {
  CLI::App app("Rondo solves large sparse linear systems on the GPUs of a cluster.", "rondo");
  app.set_version_flag("--version", "rondo " RONDO_VERSION);
  app.footer(kExamples);
  app.allow_extras();
  app.require_subcommand(0, 1);
  const Parser solve(app, "solve", "Solve Ax = b, alone or under mpirun or srun", all_options());
  const Parser info(app, "info", "Show the ranks and devices, and try a reduction on them",
                    team_options(true));
  const Parser inspect(app, "inspect", "Describe a matrix file, and say what auto would choose",
                       with_named(team_options(true), {{"matrix", nullptr}}));
  const Parser convert(
      app, "convert", "Write a file or a generated problem in another format",
      with_named(team_options(false), {{"matrix", nullptr},
                                       {"problem", nullptr},
                                       {"output", "Ends in .mtx, .mtx.gz, .petsc or .petsc.gz"}}));
  solve.command().footer("The parts of the solver tree:\n\n" + describe_parts() + "\n" + kExamples);
  std::string config;
  const CLI::Option* const has_config =
      solve.command()
          .add_option("--config", config,
                      "TOML with these options' names as keys; options beside it win")
          ->type_name("FILE");
  std::string wanted;
  solve.command()
      .add_option("--print", wanted, "Solve nothing, and print the path that this option has")
      ->check(CLI::IsMember({"state", "json"}));
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion&) {
    return {.text = app.version() + "\n"};
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::ParseError& error) {
    reject("{} (see --help)", error.what());
  }

  if (!app.remaining().empty() || app.get_subcommands().empty()) {
    reject("{}the commands are solve, info, inspect and convert (see --help)",
           app.remaining().empty()
               ? ""
               : fmt::format("there is no command '{}'; ", app.remaining().front()));
  }
  if (solve.command().parsed()) {
    const Assignments given = solve.assignments();
    Job job = make_job(has_config->count() > 0 ? read_config(config) : Config{}, given);
    job.config = config;
    if (!wanted.empty()) return {.answer = wanted == "state" ? job.whole.state : job.whole.json};
    return {run_solve, {}, std::move(job)};
  }
  if (inspect.command().parsed()) {
    Job job = inspect.job();
    if (!inspect.has("matrix")) reject("nothing to inspect: give a matrix file (see --help)");
    return {run_inspect, {}, std::move(job)};
  }
  if (convert.command().parsed()) {
    Job job = convert.job();
    if (convert.has("matrix") == convert.has("problem")) {
      reject("give a file or --problem NAME:N to convert, and not both (see --help)");
    }
    if (!convert.has("output")) reject("give --output FILE, the file to write (see --help)");
    return {run_convert, {}, std::move(job)};
  }
  return {run_info, {}, info.job()};
}

Path report_named_by(int argc, char** argv) {
  Path json;
  Path config;
  for (int k = 1; k < argc; ++k) {
    const std::string word = argv[k];
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    if (name != "--json" && name != "--config") continue;
    Path& path = name == "--json" ? json : config;
    if (equals != std::string::npos) {
      path = word.substr(equals + 1);
    } else if (k + 1 < argc) {
      path = argv[k + 1];
    }
  }
  return json.empty() ? report_named_in(config) : json;
}

}  // namespace rondo::app
