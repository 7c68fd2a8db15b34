#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gallery/gallery.hpp"
#include "rondo/solver/options.hpp"

namespace rondo::app {

using Path = std::filesystem::path;

/// An option that takes a few words or else a file.
struct WordOrFile {
  std::string word;
  Path file;

  [[nodiscard]] bool empty() const { return word.empty() && file.empty(); }
  [[nodiscard]] std::string text() const { return word.empty() ? file.string() : word; }
  bool operator==(const WordOrFile&) const = default;
};

/// How rows are dealt to workers.
enum class Partitioning { rows, graph, boxes };
inline constexpr std::array kPartitionings{"rows", "graph", "boxes"};

/// What an application knows of its unknowns.
struct HintFiles {
  Path fields, coordinates, gradient, schur;

  bool operator==(const HintFiles&) const = default;
};

/// The values of all options, for one `[[round]]` or for a job with none.
struct Settings {
  Path matrix;
  std::optional<gallery::ProblemName> problem;
  WordOrFile rhs;
  Path x0;
  Path output;
  WordOrFile null_space;
  Path near_null_space;
  HintFiles hints;
  /// The block size and the expected solves are 0 until they are given.
  SolverOptions solver{.block_size = 0, .expected_solves = 0, .team = {.timeout = 300}};
  std::optional<std::int64_t> fixed_iterations;
  std::optional<int> time_steps;
  int together = 1;

  std::optional<Partitioning> partition;
  Path state;
  int output_every = 0;
  bool profile = false;
  Path json;
  Path history;
  int repeat = 1;

  /// How many of its rounds are solved at once. A time step needs the one before.
  [[nodiscard]] int batch() const { return problem && problem->name == "heat" ? 1 : together; }
};

struct Job {
  /// The top level of the config, and the command line. Its `output` gets the job's last x.
  Settings whole;
  std::vector<Settings> rounds;  ///< Only `solve` can have more than one.
  Path config;
};

/// One option, as both the command line and a config give it.
struct Option {
  enum class Scope { round, job, team };

  std::string name;
  std::string value_name;  ///< Empty for a flag, whose value is "true" or "false".
  std::string group;
  std::string help;
  Scope scope;
  /// Throws the reason if the value will not do. Paths are relative to `base`.
  std::function<void(Settings&, const std::string& value, const Path& base)> set;
};

const std::vector<Option>& all_options();

/// "; did you mean ...?" with the nearest option, or nothing if none is near.
std::string suggestion(const std::string& unknown, const std::string& prefix);

}  // namespace rondo::app
