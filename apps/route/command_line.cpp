#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <rondo/runtime/error.hpp>

namespace rondo::route {
namespace {

constexpr double kDefaultSeconds = 10;
constexpr double kTimeout = 300;

/// "auto" leaves it unset.
template <class Choice>
void add_choice(CLI::App& app, const char* name, const char* help, std::optional<Choice>& value,
                const std::vector<Choice>& choices) {
  std::vector<std::string> words{"auto"};
  for (const Choice choice : choices) words.emplace_back(to_string(choice));
  const auto set = [&value, choices](const std::string& word) {
    for (const Choice choice : choices) {
      if (word == to_string(choice)) value = choice;
    }
  };
  app.add_option_function<std::string>(name, set, help)->check(CLI::IsMember(words));
}

}  // namespace

Command parse_command_line(int argc, char** argv) {
  Command command;
  command.team.timeout = kTimeout;
  SearchOptions& search = command.search;
  double seconds = kDefaultSeconds;
  std::int64_t rounds = 0;
  std::int64_t seed = 1;

  CLI::App app("Searches for short routes of a CVRP or a TSP.", "rondo-route");
  app.set_version_flag("--version", "rondo-route " RONDO_VERSION);
  app.add_option("FILE", command.file, "A CVRPLIB or TSPLIB instance")->required();
  const auto* const timed =
      app.add_option("--seconds", seconds, "The time limit: 10, or none with --rounds");
  app.add_option("--rounds", rounds, "Search for this many rounds, which repeats exactly")
      ->check(CLI::Range(1, 1'000'000'000));
  app.add_option("--seed", seed, "The seed of the search: 1");
  app.add_option("--population", search.population, "Solutions a worker: 512 on a GPU, else 1")
      ->check(CLI::Range(1, 65536));
  app.add_option("--scale", command.scale, "Multiply the distances by this before rounding: 1");
  app.add_option("--output", command.output, "The solution's file, else standard output");
  app.add_option("--json", command.json, "The report's file, or - for standard output");
  app.add_option("--plot", command.plot, "An SVG file in which to draw the routes");
  add_choice(app, "--backend", "Where to search", command.team.backend,
             {Backend::cuda, Backend::host});
  app.add_option("--devices", command.team.devices, "Workers a rank: its GPUs, or 1 on the host")
      ->check(CLI::Range(1, 1024));
  add_choice(app, "--transport", "How workers communicate", command.team.transport,
             {TransportKind::nccl, TransportKind::peer, TransportKind::mpi});
  add_choice(app, "--loop", "How the descent is repeated", command.team.loop,
             {LoopMode::while_node, LoopMode::replay, LoopMode::stream});
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.text = std::string(version.what()) + '\n'};
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::invalid_input, error.what());
  }

  if (!std::isfinite(seconds) || seconds < 0) {
    throw Error(ErrorKind::invalid_input, "--seconds must be a finite number, 0 or more");
  }
  if (!std::isnormal(command.scale) || command.scale < 0) {
    throw Error(ErrorKind::invalid_input, "--scale must be a finite number above 0");
  }
  if (rounds > 0) search.rounds = rounds;
  if (rounds == 0 || timed->count() > 0) search.seconds = seconds;
  search.seed = seed;
  if (command.output.empty() && command.json != "-" && command.plot != "-") command.output = "-";
  if (std::ranges::count(std::array{command.output, command.json, command.plot}, "-") > 1) {
    throw Error(ErrorKind::invalid_input, "- is named twice: standard output takes one result");
  }
  return command;
}

}  // namespace rondo::route
