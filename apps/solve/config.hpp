#pragma once

#include <vector>

#include "settings.hpp"

namespace rondo::app {

/// An option's value, and where it was given.
struct Assignment {
  const Option* option;
  std::string value;
  Path base;
  std::string where;  ///< For messages.

  void apply_to(Settings& settings) const;
};

using Assignments = std::vector<Assignment>;

struct Config {
  Assignments top;
  std::vector<Assignments> rounds;
};

Config read_config(const Path& path);

/// The `json` of a config that may be faulty in any other line; empty if there is none.
Path report_named_in(const Path& path);

/// The command line wins over the config, in every round too.
Job make_job(const Config& config, const Assignments& command_line);

}  // namespace rondo::app
